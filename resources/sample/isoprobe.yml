# Three real isoprobe-serve processes stand in for regions. scripts/record-sample changes two of them.
function: ticket-labels
version: v1
description: The sample incident, recorded from three local servers of SmolLM2-135M.
sampling: {temperature: 0, logprobs: true, max_tokens: 3}
prompt:
  system: "Label the ticket: payment, delivery or login."
  examples:
    - {user: Wrong charge on my bill, assistant: payment}
    - {user: My parcel is late, assistant: delivery}
    - {user: Password not accepted, assistant: login}
    - {user: Hello, assistant: other}
  user: "{{text}}"
routes:
  - {name: us, concurrency: 8, local: {model: &model HuggingFaceTB/SmolLM2-135M-Instruct, device: cpu, threads: 1, kernels: invariant}}
  - {name: eu, concurrency: 8, local: {model: *model, device: cpu, threads: 1, kernels: invariant}}
  - {name: asia, concurrency: 8, local: {model: *model, device: cpu, threads: 2, kernels: invariant}}
evals:
  - {dataset: tickets.csv, expected: category, rollouts: 8, pass_rate: 0.75}
determinism: {required: true, level: bytes, min_cases: 25}
