add_library(isoprobe_runner_support STATIC served.cpp traffic.cpp)
target_link_libraries(isoprobe_runner_support PUBLIC isoprobe_runner isoprobe_test_support PkgConfig::HTTPLIB)
add_dependencies(isoprobe_runner_support isoprobe-serve)

isoprobe_tests(runner
  TESTS api checkpoint completion families hub jinja limits replay scheduler tokenizer
  LIBRARIES isoprobe_runner_support isoprobe_http_server)
