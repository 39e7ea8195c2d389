isoprobe_tests(scoring TESTS scorer LIBRARIES isoprobe_engine)
