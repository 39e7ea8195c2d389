cmake_minimum_required(VERSION 3.25)
project(isoprobe VERSION 0.1.0 LANGUAGES CXX)
include(kernels/CompilerSettings.cmake)
include(cmake/Install.cmake)

option(ISOPROBE_GUI "Build the dashboard, which needs Qt" ON)

add_subdirectory(kernels)
add_subdirectory(engine)
if(ISOPROBE_GUI)
  find_package(Qt6 6.4 REQUIRED COMPONENTS Charts Widgets)
  add_subdirectory(widgets)
endif()
add_subdirectory(app)

# The programs look for the lab at ../share, from wherever they are.
foreach(file isoprobe.yml tickets.csv essays.jsonl)
  configure_file(resources/demo/${file} share/isoprobe/demo/${file} COPYONLY)
endforeach()

install(DIRECTORY resources/agent resources/demo resources/deploy DESTINATION share/isoprobe COMPONENT cli USE_SOURCE_PERMISSIONS
        PATTERN .isoprobe EXCLUDE PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC COMPONENT cli)
install(DIRECTORY docs TYPE DOC COMPONENT cli)
include(cmake/Packages.cmake)

option(BUILD_TESTING "Build the tests, which need Qt Test" ON)
if(BUILD_TESTING AND NOT ISOPROBE_GUI)
  find_package(Qt6 6.4 QUIET COMPONENTS Test)
  if(NOT Qt6Test_FOUND)
    message(STATUS "Building without the tests, which need Qt Test")
    return()
  endif()
endif()
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
