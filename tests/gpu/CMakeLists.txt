# The CUDA backend's own source, built for the CPU against emulator/cuda_runtime.h.
add_library(emulated_cuda MODULE emulator/device.cpp emulator/library.cpp emulator/threads.cpp)
target_include_directories(emulated_cuda PRIVATE emulator)
target_link_libraries(emulated_cuda PRIVATE isoprobe_kernels)
# Sanitizers cannot follow the fibers; the address sanitizer still checks the kernels' reads and writes.
target_compile_options(emulated_cuda PRIVATE -fno-sanitize=thread -fno-strict-aliasing -Wno-unknown-pragmas)
set_source_files_properties(emulator/library.cpp PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(emulator/threads.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all;-fcf-protection=none")
set_target_properties(emulated_cuda PROPERTIES
  AUTOMOC OFF CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)

isoprobe_tests(gpu TESTS compiled emulated LIBRARIES isoprobe_runner_support PROGRAMS emulated_cuda isoprobe-kernels)
target_compile_definitions(gpu_tests PRIVATE ISOPROBE_KERNELS="$<TARGET_FILE:isoprobe-kernels>")
if(TARGET isoprobe-cuda)
  add_dependencies(gpu_tests isoprobe-cuda)
  target_compile_definitions(gpu_tests PRIVATE ISOPROBE_CUDA_OUTPUT="${isoprobe-kernels_BINARY_DIR}/cuda")
  # Test programs look for the real library beside themselves.
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)
  file(CREATE_LINK ../bin/libisoprobe-cuda.so ${CMAKE_BINARY_DIR}/test-bin/libisoprobe-cuda.so SYMBOLIC)
endif()
