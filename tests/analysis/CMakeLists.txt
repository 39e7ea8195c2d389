isoprobe_tests(analysis TESTS causes comparison evidence gate outputs properties routes simulation usable_replies LIBRARIES isoprobe_test_runs)
set_source_files_properties(simulation_test.cpp PROPERTIES COMPILE_OPTIONS -O1)
