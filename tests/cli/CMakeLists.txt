isoprobe_tests(cli TESTS budget checks commands contract durability files import replay secrets sequential setup shard
               LIBRARIES isoprobe_test_runs PROGRAMS isoprobe isoprobe-serve)
