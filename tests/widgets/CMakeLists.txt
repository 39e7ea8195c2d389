isoprobe_tests(widgets TESTS dashboard setup LIBRARIES isoprobe_widgets isoprobe_planted PROGRAMS emulated_cuda isoprobe-gui isoprobe-serve LABELS qt)

# The engine looks for the runner beside the running program.
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)
file(CREATE_LINK ../bin/isoprobe-serve ${CMAKE_BINARY_DIR}/test-bin/isoprobe-serve SYMBOLIC)
