isoprobe_tests(store TESTS round_trip run_file LIBRARIES isoprobe_test_runs)
