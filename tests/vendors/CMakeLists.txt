add_test(NAME vendors/sdks COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check $<TARGET_FILE:isoprobe>)
set_tests_properties(vendors/sdks PROPERTIES SKIP_RETURN_CODE 77)
