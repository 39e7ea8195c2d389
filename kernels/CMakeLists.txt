# Also builds alone, with nothing but a compiler: cmake -S kernels -B build-kernels
cmake_minimum_required(VERSION 3.25)
project(isoprobe-kernels LANGUAGES CXX)
include(${CMAKE_CURRENT_LIST_DIR}/CompilerSettings.cmake)
find_package(Threads REQUIRED)

add_library(isoprobe_kernels STATIC
  check/attention_bench.cpp
  check/bench.cpp
  check/bench_plan.cpp
  check/check.cpp
  check/copies.cpp
  check/cpu_limits.cpp
  check/exercise.cpp
  check/gpu_check.cpp
  check/gpu_stages.cpp
  check/recorded_steps.cpp
  check/selftest.cpp
  check/timing.cpp
  check/trace.cpp
  check/workload.cpp
  cpu/encoder.cpp
  cpu/instruction_set.cpp
  cpu/invariant_backend.cpp
  cpu/openblas.cpp
  cpu/portable.cpp
  cpu/standard_backend.cpp
  cpu/vector_backend.cpp
  cuda/gpu.cpp
  model/config.cpp
  model/exact_math.cpp
  model/host_backend.cpp
  model/host_memory.cpp
  model/model.cpp
  model/routing.cpp
  model/sampling.cpp
  model/thread_pool.cpp
  model/weights.cpp
  reference/reference_backend.cpp
  replay/replay_backend.cpp
  replay/tensor_core.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(isoprobe_kernels PRIVATE cpu/avx2.cpp cpu/avx512.cpp cpu/avx512_bf16.cpp)
  set_source_files_properties(cpu/avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(cpu/avx512.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma")
  set_source_files_properties(cpu/avx512_bf16.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512bf16;-mfma")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(isoprobe_kernels PRIVATE cpu/neon.cpp)
endif()
target_compile_options(isoprobe_kernels PRIVATE $<$<CONFIG:Release>:-O3> -fno-math-errno)
target_include_directories(isoprobe_kernels PUBLIC ${CMAKE_CURRENT_LIST_DIR}/..)
target_link_libraries(isoprobe_kernels PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
isoprobe_compile_by_folder(isoprobe_kernels)

add_executable(isoprobe-kernels check/main.cpp)
target_link_libraries(isoprobe-kernels PRIVATE isoprobe_kernels)

add_subdirectory(cuda)
