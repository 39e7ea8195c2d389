find_package(CLI11 REQUIRED)

add_executable(isoprobe-serve serve/checks.cpp serve/main.cpp serve/status.cpp)
target_link_libraries(isoprobe-serve PRIVATE isoprobe_runner CLI11::CLI11)

# CLI11 is most of these files, and runs once: optimising it only slows the build.
set_source_files_properties(serve/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
