isoprobe_tests(cli TESTS commands LIBRARIES isoprobe_test_runs PROGRAMS isoprobe isoprobe-serve)
