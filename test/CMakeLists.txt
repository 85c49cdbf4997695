find_package(doctest QUIET)
if(NOT doctest_FOUND OR NOT TARGET PkgConfig::MPFR)
  message(STATUS "weft: doctest or MPFR was not found, so the tests are left out")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
weft_add_program(weft_tests main.cpp ${sources})
target_include_directories(weft_tests PRIVATE . ../examples)
target_link_libraries(weft_tests PRIVATE doctest::doctest PkgConfig::MPFR weft::llvm)

add_test(NAME unit COMMAND weft_tests)
add_test(NAME must_not_compile
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/must_not_compile/run" "${CMAKE_CXX_COMPILER}" ${WEFT_USER_FLAGS}
          -DWEFT_COMPILE_ONCE)
set_tests_properties(unit must_not_compile PROPERTIES TIMEOUT 900)
