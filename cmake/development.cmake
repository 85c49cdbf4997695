# The tests, examples and benchmarks, which exist only when weft is the top-level project.

option(WEFT_BUILD_TESTS "Build the tests, if doctest and MPFR are found" ON)
option(WEFT_BUILD_EXAMPLES "Build the examples; the demo needs OpenBLAS" ON)
option(WEFT_BUILD_BENCHMARKS "Build the benchmarks, which need OpenBLAS, Halide, SLEEF and MPFR" OFF)
option(WEFT_WARNINGS_AS_ERRORS "Fail on a warning in weft's own code" OFF)

set(WEFT_WARNINGS -Wall -Wextra -Wpedantic -Wshadow -Wconversion $<$<BOOL:${WEFT_WARNINGS_AS_ERRORS}>:-Werror>)
foreach(name IN ITEMS runtime gpu ${WEFT_TARGETS})
  target_compile_options(weft_${name}_compiled PRIVATE ${WEFT_WARNINGS})
endforeach()

if(NOT TARGET weft::cpu)
  message(STATUS "weft: the tests, examples and benchmarks need weft::cpu, so they are left out")
  return()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# The flags with which a script compiles a user's file by itself.
set(WEFT_USER_FLAGS -std=c++20 -DWEFT_CPU "-I${PROJECT_SOURCE_DIR}/include")
if(NOT WEFT_HANA_INCLUDE_DIR IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  list(APPEND WEFT_USER_FLAGS "-isystem${WEFT_HANA_INCLUDE_DIR}")
endif()

# A program for the CPU. Linking it with WEFT_EVERY_TARGET adds the others that were found.
list(TRANSFORM WEFT_TARGETS REPLACE ".+" "weft_\\0_compiled" OUTPUT_VARIABLE WEFT_EVERY_TARGET)
function(weft_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE weft_cpu_compiled)
  target_compile_options(${name} PRIVATE ${WEFT_WARNINGS})
endfunction()

# A program without the CPU target, which is built only on request. It carries its own C++ library, so as to run on
# another machine beside drivers that need that machine's.
function(weft_add_gpu_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_compile_options(${name} PRIVATE ${WEFT_WARNINGS})
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc)
endfunction()

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(OpenBLAS QUIET IMPORTED_TARGET openblas)
  pkg_check_modules(MPFR QUIET IMPORTED_TARGET mpfr)
  pkg_check_modules(SLEEF QUIET IMPORTED_TARGET sleef)
endif()

# For scripts/reference. It needs only the tables of rules, and is not optimised because it runs for an instant.
if(WEFT_SPIRV_INCLUDE_DIR)
  add_executable(reference EXCLUDE_FROM_ALL scripts/reference.cpp)
  target_include_directories(reference SYSTEM PRIVATE "${WEFT_SPIRV_INCLUDE_DIR}")
  target_link_libraries(reference PRIVATE weft_cpu weft_runtime_compiled)
  target_compile_definitions(reference PRIVATE WEFT_COMPILE_ONCE)
  target_compile_options(reference PRIVATE -O0 ${WEFT_WARNINGS})
endif()

enable_testing()
if(WEFT_BUILD_TESTS)
  add_subdirectory(test)
endif()
if(WEFT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(WEFT_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(TARGET weft::cuda)
  include(benchmarks/gpu.cmake)
endif()
