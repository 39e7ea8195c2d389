include: numbers.yaml
task: repeats
repeats: 3
