isoprobe_tests(scoring TESTS scorer thinking LIBRARIES isoprobe_engine)
