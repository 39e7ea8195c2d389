isoprobe_tests(meaning TESTS entailment parts LIBRARIES isoprobe_runner isoprobe_test_runs PROGRAMS isoprobe isoprobe-serve)
set_tests_properties(meaning/entailment PROPERTIES LABELS model)
