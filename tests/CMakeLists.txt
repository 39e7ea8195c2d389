find_package(Qt6 6.4 REQUIRED COMPONENTS Test)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
set(CMAKE_AUTOMOC ON)
add_compile_options($<$<CONFIG:Release>:-O0>) # tests spend their time in the libraries

add_library(isoprobe_test_support STATIC support/test.cpp support/tiny_model.cpp)
target_link_libraries(isoprobe_test_support PUBLIC isoprobe_base Qt6::Test PRIVATE isoprobe_kernels)
# Precompiled headers serve only code with the same flags, and a program would otherwise get -fPIE.
target_compile_options(isoprobe_test_support PUBLIC -fPIC)
target_compile_definitions(isoprobe_test_support PRIVATE ISOPROBE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(isoprobe_tsan_setup OBJECT EXCLUDE_FROM_ALL support/tsan_setup.cpp)
target_compile_options(isoprobe_tsan_setup PRIVATE -fno-sanitize=thread)
if(ISOPROBE_SANITIZE STREQUAL thread)
  target_sources(isoprobe_test_support INTERFACE $<TARGET_OBJECTS:isoprobe_tsan_setup>)
  add_dependencies(isoprobe_test_support isoprobe_tsan_setup)
endif()

add_library(isoprobe_test_runs STATIC cli/program.cpp support/mock_provider.cpp support/raw_server.cpp support/scripted_run.cpp)
target_link_libraries(isoprobe_test_runs PUBLIC isoprobe_engine isoprobe_test_support PRIVATE PkgConfig::HTTPLIB)

isoprobe_compile_by_folder(isoprobe_test_support isoprobe_test_runs)

# Every test program but that of the widgets reuses these headers.
file(CONFIGURE OUTPUT headers.cpp CONTENT "")
add_library(isoprobe_test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/headers.cpp)
target_link_libraries(isoprobe_test_headers PRIVATE isoprobe_base Qt6::Core)
set_target_properties(isoprobe_test_headers PROPERTIES AUTOMOC OFF)
isoprobe_precompile_headers(isoprobe_test_headers <QAbstractItemModel> <QCborValue> <QProcess> <QRegularExpression>)

# One program for a folder, and one CTest test for each NAME_test.cpp in it.
# LABELS: "model" needs the real model, "qt" needs widgets.
function(isoprobe_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "TESTS;SOURCES;LIBRARIES;PROGRAMS;LABELS")
  list(TRANSFORM arg_TESTS APPEND _test.cpp OUTPUT_VARIABLE files)
  add_executable(${folder}_tests ${files} ${arg_SOURCES})
  target_link_libraries(${folder}_tests PRIVATE isoprobe_test_support ${arg_LIBRARIES})
  set_target_properties(${folder}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)
  isoprobe_compile_by_folder(${folder}_tests)
  if(NOT qt IN_LIST arg_LABELS)
    target_precompile_headers(${folder}_tests REUSE_FROM isoprobe_test_headers)
  endif()
  # GCC takes the files of a unit for headers.
  target_compile_options(${folder}_tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  if(arg_PROGRAMS)
    add_dependencies(${folder}_tests ${arg_PROGRAMS})
  endif()
  foreach(name IN LISTS arg_TESTS)
    add_test(NAME ${folder}/${name} COMMAND ${folder}_tests ${name})
    set_tests_properties(${folder}/${name} PROPERTIES LABELS "${arg_LABELS}" SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  if(ISOPROBE_GUI OR NOT folder MATCHES "/widgets$")
    add_subdirectory(${folder})
  endif()
endforeach()
