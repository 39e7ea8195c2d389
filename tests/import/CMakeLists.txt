isoprobe_tests(import TESTS change_dates change_rates light log_formats log_shapes
               LIBRARIES isoprobe_test_runs PROGRAMS isoprobe)
