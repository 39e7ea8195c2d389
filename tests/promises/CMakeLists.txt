add_test(NAME promises/released COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/released_test.py)
set_tests_properties(promises/released PROPERTIES SKIP_REGULAR_EXPRESSION "OK \\(skipped"
                     ENVIRONMENT "ISOPROBE=$<TARGET_FILE:isoprobe>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/apps")
