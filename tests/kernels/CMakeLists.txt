isoprobe_tests(kernels
  TESTS arithmetic invariance sampling tensor_core trace
  SOURCES wide_lanes.cpp
  LIBRARIES isoprobe_kernels)
set_source_files_properties(wide_lanes.cpp PROPERTIES COMPILE_OPTIONS "-O1;-Wno-psabi" SKIP_PRECOMPILE_HEADERS ON)
