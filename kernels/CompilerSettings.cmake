# For the whole project. It lies here so that this folder also builds alone.
include_guard(GLOBAL)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

option(ISOPROBE_WERROR "Treat compiler warnings as errors" OFF)
set(ISOPROBE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(ISOPROBE_FUZZ "Build isoprobe-fuzz, which needs Clang and ISOPROBE_SANITIZE" OFF)

# A product and a sum are fused only where the source says so, or bits would follow the compiler.
set(ISOPROBE_CXX_OPTIONS -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor
                         -Wno-missing-field-initializers)
if(ISOPROBE_WERROR)
  list(APPEND ISOPROBE_CXX_OPTIONS -Werror)
endif()
if(ISOPROBE_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-Og -g1 -D_GLIBCXX_ASSERTIONS")
  list(APPEND ISOPROBE_CXX_OPTIONS -fsanitize=${ISOPROBE_SANITIZE} -fno-sanitize-recover=all
                                   -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ISOPROBE_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${ISOPROBE_CXX_OPTIONS}>")

# Library headers are most of the work, so a folder's files are compiled, and linted, as one unit with those of
# its subfolders. Their file-local names must therefore differ. A file with options of its own stands alone.
option(ISOPROBE_UNITY "Compile each folder as one unit" ON)
function(isoprobe_compile_by_folder)
  foreach(target IN LISTS ARGV)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source NORMALIZE)
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE relative)
      cmake_path(GET relative PARENT_PATH folder)
      string(REGEX REPLACE "^[^/]+/([^/]+).*" "\\1" name ${folder})
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
    endforeach()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${ISOPROBE_UNITY} UNITY_BUILD_MODE GROUP)
  endforeach()
endfunction()

# Parsing these takes a quarter of the time of a unit. It pays for a target of three units or more.
function(isoprobe_precompile_headers target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <filesystem> <fmt/format.h> <functional> <map> <mutex> <nlohmann/json.hpp> <set> <thread> ${ARGN})
endfunction()

# For code that runs once a command, or that waits on Qt: -Og compiles in half the time of -O2.
set(ISOPROBE_QUICK_BUILD $<$<CONFIG:Release>:-Og>)
