isoprobe_tests(widgets TESTS dashboard LIBRARIES isoprobe_widgets isoprobe_planted PROGRAMS isoprobe-gui LABELS qt)
