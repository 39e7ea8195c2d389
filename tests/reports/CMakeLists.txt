add_test(NAME reports/recorded COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check $<TARGET_FILE:isoprobe>)
isoprobe_tests(reports TESTS headline LIBRARIES isoprobe_test_runs)
