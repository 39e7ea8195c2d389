# isoprobe eval resources/agent/isoprobe.yml --allow-launch
function: refunds
sampling: {temperature: 0}
routes:
  - {name: gpt, api: openai, model: gpt-5.4-mini}
evals:
  - dataset: tasks.jsonl
    app: {command: [python3, agent.py], max_turns: 10}
    level: actions
    expected: decision
    extract: '(refunded|declined)'
