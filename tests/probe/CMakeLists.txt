isoprobe_tests(probe TESTS keys network pacing probe LIBRARIES isoprobe_test_runs PROGRAMS isoprobe-serve)
