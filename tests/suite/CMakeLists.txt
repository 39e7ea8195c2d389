isoprobe_tests(suite TESTS budget_edit dataset limits routes suite_file LIBRARIES isoprobe_engine)
