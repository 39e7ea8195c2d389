# It makes a build of its own, which sanitizers do not reach. `avx512` takes minutes, and is run by hand.
if(NOT ISOPROBE_SANITIZE)
  add_test(NAME other_cpus/arm COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/arm ${CMAKE_BINARY_DIR}/arm)
  set_tests_properties(other_cpus/arm PROPERTIES SKIP_RETURN_CODE 77)
endif()
