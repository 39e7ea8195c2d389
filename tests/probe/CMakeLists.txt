isoprobe_tests(probe TESTS probe LIBRARIES isoprobe_test_runs PROGRAMS isoprobe-serve)
