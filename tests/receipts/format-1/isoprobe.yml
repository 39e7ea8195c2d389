# The receipts beside this suite were signed for it, from a scripted server. Never change any of these files.
function: classify
version: v3
prompt: "{{text}}"
sampling: {temperature: 0, seed: 7, max_tokens: 8}
routes:
  - {name: us, region: us-east-1, url: "http://127.0.0.1:18782/us/v1", model: m}
  - {name: eu, region: eu-west-1, url: "http://127.0.0.1:18782/eu/v1", model: m}
evals: [{dataset: cases.csv, expected: text, rollouts: 2}]
determinism: {required: true, min_cases: 2, min_rollouts: 2}
