isoprobe_tests(widgets TESTS dashboard desktop episodes exports jobs plain_text receipts_pages setup verdicts SOURCES driver.cpp ../receipts/regions.cpp
               LIBRARIES isoprobe_widgets isoprobe_planted PROGRAMS emulated_cuda isoprobe isoprobe-gui isoprobe-serve LABELS qt)

# The engine looks for the runner beside the running program.
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)
file(CREATE_LINK ../bin/isoprobe-serve ${CMAKE_BINARY_DIR}/test-bin/isoprobe-serve SYMBOLIC)

add_executable(dashboard_bench EXCLUDE_FROM_ALL ../bench/dashboard_bench.cpp ../support/raw_server.cpp)
target_link_libraries(dashboard_bench PRIVATE isoprobe_widgets)
set_target_properties(dashboard_bench PROPERTIES AUTOMOC OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)

add_library(isoprobe_qt_for_tsan OBJECT EXCLUDE_FROM_ALL ../support/qt_for_tsan.cpp)
target_compile_options(isoprobe_qt_for_tsan PRIVATE -fno-sanitize=thread)
target_link_libraries(isoprobe_qt_for_tsan PRIVATE Qt6::Core)
if(ISOPROBE_SANITIZE STREQUAL thread)
  target_link_libraries(widgets_tests PRIVATE isoprobe_qt_for_tsan)
  target_link_libraries(isoprobe-gui PRIVATE isoprobe_qt_for_tsan isoprobe_tsan_setup)
endif()
