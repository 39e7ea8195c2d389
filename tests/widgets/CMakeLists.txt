isoprobe_tests(widgets TESTS dashboard desktop episodes exports jobs plain_text receipts_pages setup verdicts SOURCES driver.cpp ../receipts/regions.cpp
               LIBRARIES isoprobe_widgets isoprobe_planted PROGRAMS emulated_cuda isoprobe isoprobe-gui isoprobe-serve LABELS qt)

# The engine looks for the runner beside the running program.
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)
file(CREATE_LINK ../bin/isoprobe-serve ${CMAKE_BINARY_DIR}/test-bin/isoprobe-serve SYMBOLIC)

add_executable(dashboard_bench EXCLUDE_FROM_ALL ../bench/dashboard_bench.cpp ../support/raw_server.cpp)
target_link_libraries(dashboard_bench PRIVATE isoprobe_widgets)
set_target_properties(dashboard_bench PROPERTIES AUTOMOC OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)
