include: numbers.yaml
task: filters
filter_list:
  - {name: as-is, filter: [{function: take_first}]}
  - {name: lower, filter: [{function: lowercase}, {function: take_first}]}
