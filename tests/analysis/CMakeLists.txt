isoprobe_tests(analysis TESTS causes gate outputs published routes LIBRARIES isoprobe_test_runs)
