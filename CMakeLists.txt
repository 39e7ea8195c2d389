cmake_minimum_required(VERSION 3.25)
project(isoprobe VERSION 0.1.0 LANGUAGES CXX)
include(cmake/CompilerSettings.cmake)

add_subdirectory(kernels)
add_subdirectory(engine)
add_subdirectory(app)

option(BUILD_TESTING "Build the tests" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
