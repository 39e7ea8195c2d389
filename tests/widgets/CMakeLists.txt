isoprobe_tests(widgets TESTS dashboard LIBRARIES isoprobe_widgets isoprobe_test_runs PROGRAMS isoprobe-gui LABELS qt)
