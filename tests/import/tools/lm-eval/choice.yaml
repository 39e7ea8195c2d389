task: choice
dataset_path: json
dataset_kwargs: {data_files: {test: tasks/cases.jsonl}}
test_split: test
output_type: multiple_choice
doc_to_text: question
doc_to_choice: ["Yes", "No"]
doc_to_target: 0
metric_list: [{metric: acc, aggregation: mean, higher_is_better: true}]
