# Stand-ins for NVRTC and the CUDA driver, which run kernels on the CPU. A program uses them if WEFT_CUDA_STAND_INS,
# the folder that they are built in, is on its LD_LIBRARY_PATH.

set(WEFT_CUDA_STAND_INS "${CMAKE_CURRENT_BINARY_DIR}/lib")
set(WEFT_CUDA_STAND_INS "${WEFT_CUDA_STAND_INS}" PARENT_SCOPE)

function(weft_add_stand_in source name suffix)
  add_library(stand_in_${name} MODULE ${source})
  set_target_properties(stand_in_${name} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX ${suffix} LIBRARY_OUTPUT_DIRECTORY "$<1:${WEFT_CUDA_STAND_INS}>")
  target_include_directories(stand_in_${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  # Sanitizers lose track of a thread that switches stacks.
  target_compile_options(stand_in_${name} PRIVATE -O1 -fno-sanitize=all ${WEFT_WARNINGS})
  target_link_libraries(stand_in_${name} PRIVATE ${CMAKE_DL_LIBS})
endfunction()

weft_add_stand_in(driver.cpp cuda .so.1)
weft_add_stand_in(nvrtc.cpp nvrtc .so.13)
target_compile_definitions(stand_in_nvrtc PRIVATE
  STAND_IN_REAL_NVRTC="${CUDA_nvrtc_LIBRARY}"
  STAND_IN_COMPILER="${CMAKE_CXX_COMPILER}"
  STAND_IN_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}"
  STAND_IN_CACHE="${CMAKE_CURRENT_BINARY_DIR}/kernels")

add_custom_target(weft_cuda_stand_ins DEPENDS stand_in_cuda stand_in_nvrtc)
