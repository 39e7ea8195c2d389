add_library(isoprobe_planted STATIC planted_server.cpp simulated_service.cpp)
target_link_libraries(isoprobe_planted PUBLIC isoprobe_test_runs PRIVATE PkgConfig::HTTPLIB)
target_compile_options(isoprobe_planted PRIVATE -O1) # it answers some 100,000 requests

isoprobe_tests(diagnose TESTS attribution command engines planted LIBRARIES isoprobe_planted PROGRAMS isoprobe isoprobe-serve)
