# The local lab. Each route is a real isoprobe-serve process; nothing is canned and no noise is added.
function: local-lab
version: v1
description: Five servers of SmolLM2-135M on this machine, as local stand-ins for regions.
sampling: {temperature: 0, logprobs: true}

routes:
  # These two differ in threads and load, and agree in every bit.
  - name: local-us
    region: invariant kernels, light load
    concurrency: 4
    local: {model: &model HuggingFaceTB/SmolLM2-135M-Instruct, device: cpu, kernels: invariant, threads: 1}
  - name: local-eu
    region: invariant kernels, heavy load
    concurrency: 12
    local: {model: *model, device: cpu, kernels: invariant, threads: 2}
  # Its sums follow whatever else is in the batch.
  - name: local-asia
    region: standard kernels, under load
    concurrency: 8
    local: {model: *model, device: cpu, kernels: standard, threads: 2, prefix_cache: off, batch_tokens: 128}
  - name: local-edge
    region: 8-bit weights
    concurrency: 8
    local: {model: *model, device: cpu, kernels: invariant, threads: 1, weights: int8}
  # As behind a gateway that drops the parameter.
  - name: local-backup
    region: fallback, ignores temperature
    fallback: true
    share: 0.03
    concurrency: 8
    local: {model: *model, device: cpu, kernels: invariant, threads: 1, drop_params: [temperature]}

evals:
  # Long replies come first, since they show best what rounding does.
  - dataset: essays.jsonl
    prompt: {system: You write short essays., user: "{{topic}}"}
    sampling: {max_tokens: 160, stop: ["\n"]}    # the first paragraph
    rollouts: 6
    agreement: 0.9
  - dataset: tickets.csv
    prompt:
      system: "Label the ticket: payment, delivery or login."
      examples:
        - {user: Wrong charge on my bill, assistant: payment}
        - {user: My parcel is late, assistant: delivery}
        - {user: Password not accepted, assistant: login}
        - {user: Hello, assistant: other}
      user: "{{text}}"
    sampling: {max_tokens: 3}
    expected: category
    rollouts: 8
    pass_rate: 0.75

determinism: {required: true, level: bytes}
