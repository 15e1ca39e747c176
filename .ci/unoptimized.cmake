# HDF5 adds -Og and -g to a debug build, which double the time that it takes to compile.
set(CMAKE_C_FLAGS_DEBUG -O0 CACHE STRING "")
