isoprobe_tests(suite TESTS budget_edit dataset routes suite_file LIBRARIES isoprobe_engine)
