# libisoprobe-cuda.so, where a CUDA Toolkit works. nvcc is called directly: CMake before 3.25.2 cannot ask it
# for C++20.
option(ISOPROBE_CUDA "Build the CUDA backends if a CUDA Toolkit is found" ON)
if(ISOPROBE_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublas)
  message(STATUS "Building without CUDA")
  return()
endif()

# As on the host, only the source may fuse a product with a sum.
set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20 -O2 -I${PROJECT_SOURCE_DIR}/..
         -fmad=false -ftz=false -prec-div=true -prec-sqrt=true --expt-relaxed-constexpr
         -Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off)
execute_process(COMMAND ${nvcc} -x cu -E /dev/null RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE reason)
if(failed)
  message(WARNING "Building without CUDA, since nvcc does not work with this compiler: ${reason}")
  return()
endif()

# Machine code for each family that the toolkit knows, since a driver that is older than the toolkit refuses its
# PTX. The driver compiles that for any later GPU. The tests read what nvcc keeps.
set(targets sm_80,sm_90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  string(APPEND targets ,sm_100,sm_120)
endif()
add_custom_command(
  OUTPUT library.o
  BYPRODUCTS library.ptx
  COMMAND ${nvcc} $<$<BOOL:${ISOPROBE_WERROR}>:-Werror=all-warnings> -arch=compute_80 -code=${targets},compute_80
          --threads 0 --keep -MD -MF library.d -c ${CMAKE_CURRENT_SOURCE_DIR}/library.cu -o library.o
  DEPENDS library.cu
  DEPFILE library.d
  COMMENT "Building CUDA object library.o"
  COMMAND_EXPAND_LISTS)

add_library(isoprobe-cuda MODULE cublas.cpp library.o)
target_link_libraries(isoprobe-cuda PRIVATE isoprobe_kernels CUDA::cudart_static)
target_link_options(isoprobe-cuda PRIVATE LINKER:--exclude-libs,ALL)
get_target_property(cublas CUDA::cublas IMPORTED_LOCATION)
cmake_path(GET cublas PARENT_PATH cublas_folder)
set_target_properties(isoprobe-cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} BUILD_RPATH ${cublas_folder} INSTALL_RPATH ${cublas_folder})
