function: classify
version: 1.10
prompt:
  system: Answer with one label.
  user: "Ticket: {{ text }}"
sampling: {temperature: 0, seed: 7, max_tokens: 16}
routes:
  - &us {name: us, region: us-east-1, api: openai, url: "http://127.0.0.1:8001/v1", model: m, concurrency: 8}
  - {<<: *us, name: backup, fallback: true, share: 0.03, sampling: {seed: null, top_p: 0.5}}
  - {name: cpu, local: {model: owner/model, kernels: invariant, prefix_cache: off}}
evals:
  - dataset: tickets.jsonl
    expected: category
    extract: "(\\w+)"
    rollouts: 5
    pass_rate: {default: 0.95, backup: 0.90}
  - {name: chats, dataset: chats.jsonl, prompt: null, level: json, sampling: {max_tokens: 99}}
determinism: {required: true, level: answer, max_age: 2h}
