# Each example checks its own result, so each is a test too.
set(examples clz blur new_intrinsics extern_calls hints)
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

if(TARGET demo)
  target_include_directories(demo PRIVATE ../benchmarks)
  target_link_libraries(demo PRIVATE PkgConfig::OpenBLAS)
  # It prints timings, and part of each call is inline code.
  target_compile_options(demo PRIVATE -O2)
endif()

add_custom_target(examples DEPENDS ${examples})
