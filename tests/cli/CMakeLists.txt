isoprobe_tests(cli TESTS budget commands import LIBRARIES isoprobe_test_runs PROGRAMS isoprobe isoprobe-serve)
