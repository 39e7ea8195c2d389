isoprobe_tests(probe TESTS keys network pacing probe throttling LIBRARIES isoprobe_test_runs PROGRAMS isoprobe-serve)
