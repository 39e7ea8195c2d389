isoprobe_tests(model TESTS smollm2 LIBRARIES isoprobe_runner_support LABELS model)
