find_package(CLI11 REQUIRED)

file(GLOB manual_sources CONFIGURE_DEPENDS manual/*.cpp)
add_library(isoprobe_manual STATIC ${manual_sources})
target_link_libraries(isoprobe_manual PUBLIC isoprobe_base CLI11::CLI11)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(isoprobe ${cli_sources})
target_link_libraries(isoprobe PRIVATE isoprobe_engine isoprobe_manual)

file(GLOB serve_sources CONFIGURE_DEPENDS serve/*.cpp)
add_executable(isoprobe-serve ${serve_sources})
target_link_libraries(isoprobe-serve PRIVATE isoprobe_runner isoprobe_manual)
if(TARGET isoprobe-cuda)
  add_dependencies(isoprobe-serve isoprobe-cuda)
endif()

if(ISOPROBE_GUI)
  add_executable(isoprobe-gui desktop/main.cpp)
  target_link_libraries(isoprobe-gui PRIVATE isoprobe_widgets isoprobe_manual)
endif()

# CLI11 is most of these files, and runs once: optimising it only slows the build.
set_source_files_properties(cli/command_table.cpp desktop/main.cpp serve/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
foreach(target isoprobe isoprobe-serve isoprobe_manual)
  target_compile_options(${target} PRIVATE ${ISOPROBE_QUICK_BUILD})
  isoprobe_compile_by_folder(${target})
endforeach()

install(TARGETS isoprobe COMPONENT cli)
isoprobe_install_runner()
isoprobe_install_manual(isoprobe cli)
isoprobe_install_manual(isoprobe-serve cli)
if(ISOPROBE_GUI)
  install(TARGETS isoprobe-gui COMPONENT dashboard)
  isoprobe_install_manual(isoprobe-gui dashboard)
endif()
