isoprobe_tests(runner
  TESTS api checkpoint completion families hub replay scheduler tokenizer
  SOURCES served.cpp
  LIBRARIES isoprobe_runner isoprobe_runner_traffic PkgConfig::HTTPLIB
  PROGRAMS isoprobe-serve)

add_library(isoprobe_runner_traffic STATIC traffic.cpp)
target_link_libraries(isoprobe_runner_traffic PUBLIC isoprobe_runner)
