isoprobe_tests(model TESTS smollm2 smollm2_gpu LIBRARIES isoprobe_runner_support LABELS model)
