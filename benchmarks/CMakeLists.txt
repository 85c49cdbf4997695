if(NOT TARGET PkgConfig::OpenBLAS OR NOT TARGET PkgConfig::SLEEF OR NOT TARGET PkgConfig::MPFR)
  message(FATAL_ERROR "The benchmarks need OpenBLAS, SLEEF, MPFR and pkg-config. scripts/benchmark installs them.")
endif()

# Debian puts Halide's major version in its names.
set(halide_versions "" 14 15 16 17 18 19 20 21)
list(TRANSFORM halide_versions PREPEND halide OUTPUT_VARIABLE halide_folders)
list(TRANSFORM halide_versions PREPEND Halide OUTPUT_VARIABLE halide_names)
find_path(WEFT_HALIDE_INCLUDE_DIR Halide.h PATH_SUFFIXES ${halide_folders} REQUIRED)
find_library(WEFT_HALIDE_LIBRARY NAMES ${halide_names} REQUIRED)

# Halide loads an LLVM of its own, so it gets a process of its own.
add_executable(halide_peer halide_peer.cpp)
add_executable(halide_user_file halide_user_file.cpp)
foreach(program IN ITEMS halide_peer halide_user_file)
  target_include_directories(${program} SYSTEM PRIVATE "${WEFT_HALIDE_INCLUDE_DIR}")
  target_link_libraries(${program} PRIVATE "${WEFT_HALIDE_LIBRARY}" Threads::Threads)
  target_compile_options(${program} PRIVATE ${WEFT_WARNINGS})
endforeach()
target_compile_options(halide_peer PRIVATE -O2)

weft_add_program(benchmark main.cpp allocations.cpp compiling.cpp kernels.cpp)
target_include_directories(benchmark PRIVATE ../examples "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(benchmark PRIVATE PkgConfig::OpenBLAS)
target_compile_options(benchmark PRIVATE -O2)
add_dependencies(benchmark halide_peer halide_user_file)

# These call SLEEF's functions for AVX2.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(benchmark PRIVATE math.cpp)
  target_compile_definitions(benchmark PRIVATE WEFT_TIME_MATH)
  weft_add_program(sweep sweep.cpp)
  target_compile_options(sweep PRIVATE -O3)
  set_source_files_properties(math.cpp sweep.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  foreach(program IN ITEMS benchmark sweep)
    target_include_directories(${program} PRIVATE ../test)
    target_link_libraries(${program} PRIVATE PkgConfig::SLEEF PkgConfig::MPFR)
  endforeach()
  target_link_libraries(sweep PRIVATE weft::llvm)
endif()

get_target_property(llvm_include_dir weft::llvm INTERFACE_INCLUDE_DIRECTORIES)
list(JOIN WEFT_USER_FLAGS "\", \"" user_flags)
configure_file(paths.hpp.in paths.hpp @ONLY)
