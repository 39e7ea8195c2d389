isoprobe_tests(providers TESTS openai LIBRARIES isoprobe_engine)
