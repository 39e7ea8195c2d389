isoprobe_tests(providers TESTS faults openai requests LIBRARIES isoprobe_engine)
