isoprobe_tests(receipts TESTS fail_closed guard routing verify watch SOURCES regions.cpp loopback.cpp LIBRARIES isoprobe_test_runs
               PROGRAMS isoprobe isoprobe-serve)

add_executable(guard_bench EXCLUDE_FROM_ALL guard_bench.cpp)
target_link_libraries(guard_bench PRIVATE isoprobe_engine)
set_target_properties(guard_bench PROPERTIES AUTOMOC OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)
add_dependencies(guard_bench isoprobe)
