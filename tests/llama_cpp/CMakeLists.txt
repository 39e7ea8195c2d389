# The side-by-side benchmark, where prepare has made llama.cpp. It is no test, and only built on request.
set(peer ${CMAKE_BINARY_DIR}/llama-cpp)
file(GLOB peer_libraries CONFIGURE_DEPENDS ${peer}/build/bin/libllama.so ${peer}/build/bin/libggml-base.so)
list(LENGTH peer_libraries found)
if(found LESS 2)
  return()
endif()

add_executable(llama_cpp_bench EXCLUDE_FROM_ALL gguf_file.cpp llama_side.cpp runner_side.cpp side_by_side.cpp workload.cpp)
target_include_directories(llama_cpp_bench SYSTEM PRIVATE ${peer}/source/include ${peer}/source/ggml/include)
target_link_libraries(llama_cpp_bench PRIVATE isoprobe_runner ${peer_libraries})
target_compile_options(llama_cpp_bench PRIVATE -O1)
set_target_properties(llama_cpp_bench PROPERTIES AUTOMOC OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)
isoprobe_compile_by_folder(llama_cpp_bench)
