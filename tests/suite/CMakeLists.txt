isoprobe_tests(suite TESTS budget_edit dataset suite_file LIBRARIES isoprobe_engine)
