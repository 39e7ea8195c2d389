find_package(CLI11 REQUIRED)

add_executable(isoprobe cli/main.cpp cli/output.cpp cli/progress_bar.cpp cli/report_commands.cpp cli/run_commands.cpp)
target_link_libraries(isoprobe PRIVATE isoprobe_engine CLI11::CLI11)

add_executable(isoprobe-serve serve/checks.cpp serve/main.cpp serve/replay_command.cpp serve/status.cpp)
target_link_libraries(isoprobe-serve PRIVATE isoprobe_runner CLI11::CLI11)
if(TARGET isoprobe-cuda)
  add_dependencies(isoprobe-serve isoprobe-cuda)
endif()

if(ISOPROBE_GUI)
  add_executable(isoprobe-gui desktop/main.cpp)
  target_link_libraries(isoprobe-gui PRIVATE isoprobe_widgets CLI11::CLI11)
endif()

# CLI11 is most of these files, and runs once: optimising it only slows the build.
set_source_files_properties(cli/main.cpp desktop/main.cpp serve/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
