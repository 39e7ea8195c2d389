task: numbers
dataset_path: json
dataset_kwargs: {data_files: {test: tasks/cases.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: question
doc_to_target: answer
generation_kwargs: {until: ["\n"], do_sample: true, temperature: 0.5, max_gen_toks: 16}
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
