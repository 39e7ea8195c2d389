add_test(NAME packaging/includes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/includes ${PROJECT_SOURCE_DIR})
if(NOT ISOPROBE_SANITIZE)
  add_test(NAME packaging/installed COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed ${CMAKE_COMMAND} ${CMAKE_BINARY_DIR})
endif()
