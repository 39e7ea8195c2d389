isoprobe_tests(cli TESTS budget commands durability import replay setup shard LIBRARIES isoprobe_test_runs PROGRAMS isoprobe isoprobe-serve)
