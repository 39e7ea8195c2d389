isoprobe_tests(review TESTS diff draft redacted LIBRARIES isoprobe_test_runs PROGRAMS isoprobe)
