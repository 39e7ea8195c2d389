isoprobe_tests(base TESTS text)
