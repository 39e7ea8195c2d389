isoprobe_tests(cli TESTS budget commands import SOURCES program.cpp LIBRARIES isoprobe_test_runs PROGRAMS isoprobe isoprobe-serve)
