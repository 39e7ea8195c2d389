isoprobe_tests(suite TESTS dataset suite_file LIBRARIES isoprobe_engine)
