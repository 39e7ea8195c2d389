isoprobe_tests(store TESTS run_file LIBRARIES isoprobe_engine)
