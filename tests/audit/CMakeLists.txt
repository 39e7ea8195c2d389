add_test(NAME audit/audit COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/audit_test.py)
set_tests_properties(audit/audit PROPERTIES ENVIRONMENT ISOPROBE=$<TARGET_FILE:isoprobe>)
