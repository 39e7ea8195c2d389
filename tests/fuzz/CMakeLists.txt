find_package(ZLIB REQUIRED)

add_library(isoprobe_fuzz_targets STATIC
  import_targets.cpp provider_targets.cpp proxy_targets.cpp receipt_targets.cpp reportable.cpp runner_targets.cpp
  store_targets.cpp suite_targets.cpp target.cpp)
target_link_libraries(isoprobe_fuzz_targets PUBLIC isoprobe_engine isoprobe_runner PRIVATE ZLIB::ZLIB)
target_compile_definitions(isoprobe_fuzz_targets PRIVATE ISOPROBE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(isoprobe_fuzz_targets PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
set_target_properties(isoprobe_fuzz_targets PROPERTIES AUTOMOC OFF)
isoprobe_compile_by_folder(isoprobe_fuzz_targets)

isoprobe_tests(fuzz TESTS corpus LIBRARIES isoprobe_fuzz_targets isoprobe_test_support)

if(ISOPROBE_FUZZ)
  # The library of test support has a main of its own.
  add_executable(isoprobe-fuzz fuzzer.cpp ../support/tiny_model.cpp)
  target_link_libraries(isoprobe-fuzz PRIVATE isoprobe_fuzz_targets)
  target_link_options(isoprobe-fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(isoprobe-fuzz PROPERTIES AUTOMOC OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)
endif()
