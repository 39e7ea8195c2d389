add_executable(reference_probe EXCLUDE_FROM_ALL probe.cpp)
target_link_libraries(reference_probe PRIVATE isoprobe_runner)
set_target_properties(reference_probe PROPERTIES AUTOMOC OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)
