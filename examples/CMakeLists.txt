# Each example checks its own result, so each is a test too.
set(on_every_device clz shared_sgemm gaussian_sum heat)
set(examples ${on_every_device} blur new_intrinsics extern_calls hints own_pass equalise recursive_blur
             int8_gemm tuning)
if(TARGET PkgConfig::OpenBLAS)
  list(APPEND examples demo)
else()
  message(STATUS "weft: OpenBLAS was not found, so the demo is left out")
endif()

foreach(example IN LISTS examples)
  weft_add_program(${example} ${example}.cpp)
  add_test(NAME example_${example} COMMAND ${example})
  set_tests_properties(example_${example} PROPERTIES TIMEOUT 300)
endforeach()

foreach(example IN LISTS on_every_device)
  target_link_libraries(${example} PRIVATE ${WEFT_EVERY_TARGET})
  set_tests_properties(example_${example} PROPERTIES ENVIRONMENT "${WEFT_TEST_ENVIRONMENT}")
  if(TARGET weft_cuda_stand_ins)
    add_dependencies(${example} weft_cuda_stand_ins)
  endif()
endforeach()

if(TARGET demo)
  target_include_directories(demo PRIVATE ../benchmarks)
  target_link_libraries(demo PRIVATE PkgConfig::OpenBLAS)
  # It prints timings, and part of each call is inline code.
  target_compile_options(demo PRIVATE -O2)
endif()

add_custom_target(examples DEPENDS ${examples})
