find_package(CLI11 REQUIRED)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(isoprobe ${cli_sources})
target_link_libraries(isoprobe PRIVATE isoprobe_engine CLI11::CLI11)

file(GLOB serve_sources CONFIGURE_DEPENDS serve/*.cpp)
add_executable(isoprobe-serve ${serve_sources})
target_link_libraries(isoprobe-serve PRIVATE isoprobe_runner CLI11::CLI11)
if(TARGET isoprobe-cuda)
  add_dependencies(isoprobe-serve isoprobe-cuda)
endif()

if(ISOPROBE_GUI)
  add_executable(isoprobe-gui desktop/main.cpp)
  target_link_libraries(isoprobe-gui PRIVATE isoprobe_widgets CLI11::CLI11)
endif()

# CLI11 is most of these files, and runs once: optimising it only slows the build.
set_source_files_properties(cli/command_table.cpp desktop/main.cpp serve/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
isoprobe_compile_by_folder(isoprobe isoprobe-serve)
