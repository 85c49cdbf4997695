if(NOT TARGET PkgConfig::SLEEF OR NOT TARGET PkgConfig::MPFR)
  message(FATAL_ERROR "The benchmarks need SLEEF, MPFR and pkg-config. scripts/benchmark installs them.")
endif()

set(WEFT_PEERS "" CACHE STRING "Prefixes with newer peers than the system's, searched first")

# Makes the target weft_peer_NAME, and sets NAME_include_dir. Nothing is cached, so that a change of WEFT_PEERS counts.
function(weft_find_peer name header)
  cmake_parse_arguments(PARSE_ARGV 2 peer "" "" "FOLDERS;LIBRARIES")
  list(TRANSFORM WEFT_PEERS APPEND /include OUTPUT_VARIABLE newer_headers)
  find_path(found_headers ${header} HINTS ${newer_headers} PATH_SUFFIXES ${peer_FOLDERS} REQUIRED NO_CACHE)
  add_library(weft_peer_${name} INTERFACE)
  target_include_directories(weft_peer_${name} SYSTEM INTERFACE "${found_headers}")
  set(${name}_include_dir "${found_headers}" PARENT_SCOPE)
  if(peer_LIBRARIES)
    find_library(found_library NAMES ${peer_LIBRARIES} NAMES_PER_DIR HINTS ${WEFT_PEERS} PATH_SUFFIXES lib lib64
                 REQUIRED NO_CACHE)
    target_link_libraries(weft_peer_${name} INTERFACE "${found_library}")
    # It may need a newer C++ library than the compiler's, which lies beside it and is found at run time.
    target_link_options(weft_peer_${name} INTERFACE $<$<PLATFORM_ID:Linux>:LINKER:--allow-shlib-undefined>)
  endif()
endfunction()

# Sets `result` to the numbers of the macros in `header` that match `pattern`, joined by dots.
function(weft_read_version result pattern header)
  set(numbers "")
  if(EXISTS "${header}")
    file(STRINGS "${header}" numbers REGEX "^#define ${pattern} +[0-9]+")
  endif()
  list(TRANSFORM numbers REPLACE ".* " "")
  list(JOIN numbers . joined)
  set(${result} "${joined}" PARENT_SCOPE)
endfunction()

# Debian puts Halide's major version in its names.
set(halide_versions "" 14 15 16 17 18 19 20 21)
list(TRANSFORM halide_versions PREPEND halide OUTPUT_VARIABLE halide_folders)
list(TRANSFORM halide_versions PREPEND Halide OUTPUT_VARIABLE halide_names)
weft_find_peer(halide Halide.h FOLDERS ${halide_folders} LIBRARIES ${halide_names})
weft_find_peer(openblas openblas_config.h FOLDERS openblas LIBRARIES openblas)
weft_find_peer(onednn dnnl.hpp LIBRARIES dnnl)
weft_find_peer(eigen Eigen/Core FOLDERS eigen3)

# For scripts/lint.
set(WEFT_PEER_INCLUDE_DIRS "${halide_include_dir};${openblas_include_dir};${onednn_include_dir};${eigen_include_dir}"
    CACHE INTERNAL "")

weft_read_version(halide_version "HALIDE_VERSION_(MAJOR|MINOR|PATCH)" "${halide_include_dir}/HalideRuntime.h")
if(NOT halide_version)
  string(REGEX MATCH "[0-9]+$" halide_version "${halide_include_dir}")
endif()
weft_read_version(eigen_version "EIGEN_(MAJOR|MINOR|PATCH)_VERSION" "${eigen_include_dir}/Eigen/Version")
if(NOT eigen_version)
  weft_read_version(eigen_version "EIGEN_(WORLD|MAJOR|MINOR)_VERSION"
                    "${eigen_include_dir}/Eigen/src/Core/util/Macros.h")
endif()

# Halide loads an LLVM of its own, so it gets a process of its own.
add_executable(halide_peer halide_peer.cpp)
add_executable(halide_user_file halide_user_file.cpp)
foreach(program IN ITEMS halide_peer halide_user_file)
  target_link_libraries(${program} PRIVATE weft_peer_halide Threads::Threads)
  target_compile_options(${program} PRIVATE ${WEFT_WARNINGS})
endforeach()
target_compile_options(halide_peer PRIVATE -O2)

weft_add_program(benchmark main.cpp allocations.cpp compiling.cpp contractions.cpp eigen.cpp fusions.cpp histogram.cpp
                 int8_gemm.cpp kernels.cpp onednn.cpp transformer.cpp tuning.cpp)
target_include_directories(benchmark PRIVATE ../examples "${CMAKE_CURRENT_BINARY_DIR}")
# OpenMP's library sets oneDNN's threads.
target_link_libraries(benchmark PRIVATE weft_peer_openblas weft_peer_onednn weft_peer_eigen gomp)
target_compile_options(benchmark PRIVATE -O2)
# Eigen picks its instructions when it is compiled.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(eigen.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-DNDEBUG")
else()
  set_source_files_properties(eigen.cpp PROPERTIES COMPILE_OPTIONS "-O3;-mcpu=native;-DNDEBUG")
endif()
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
