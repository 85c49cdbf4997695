cmake_minimum_required(VERSION 3.21)
project(weft VERSION 0.1.0 DESCRIPTION "Tensor kernels, written inline in C++" LANGUAGES CXX)

option(WEFT_COMPILE_ONCE "Build weft's compiler into a static library, so that users' files compile sooner" OFF)
option(WEFT_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/weft-dependencies.cmake)
include(cmake/targets.cmake)

if(NOT TARGET weft::hana)
  message(FATAL_ERROR "${WEFT_MISSING_HANA}")
endif()

add_library(weft_headers INTERFACE)
set_target_properties(weft_headers PROPERTIES EXPORT_NAME headers)
target_compile_features(weft_headers INTERFACE cxx_std_20)
target_include_directories(weft_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(weft_headers INTERFACE weft::hana Threads::Threads)

weft_add_library(runtime)
target_sources(weft_runtime_compiled PRIVATE src/forms.cpp)
target_sources(weft_runtime_compiled PRIVATE src/tensorize.cpp)
weft_add_library(gpu BASE runtime)
weft_add_target(cpu BASE runtime)
weft_add_target(cuda BASE gpu)
weft_add_target(opencl BASE gpu)
weft_add_target(vulkan BASE gpu)

if(WEFT_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/development.cmake)
endif()
