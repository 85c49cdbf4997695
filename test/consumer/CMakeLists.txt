# A user's project of two files. WEFT_FROM says how it gets weft: subdirectory, fetch or package. WEFT_LINKED
# lists its targets.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

get_filename_component(checkout ../.. ABSOLUTE)
if(WEFT_FROM STREQUAL "subdirectory")
  add_subdirectory("${checkout}" weft)
elseif(WEFT_FROM STREQUAL "fetch")
  include(FetchContent)
  FetchContent_Declare(weft SOURCE_DIR "${checkout}")
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft 0.1 REQUIRED COMPONENTS ${WEFT_LINKED})
endif()

if(TARGET weft_tests OR TARGET clz)
  message(FATAL_ERROR "weft's own programs leaked into a user's project")
endif()

add_executable(consumer main.cpp square.cpp)
list(TRANSFORM WEFT_LINKED PREPEND weft::)
target_link_libraries(consumer PRIVATE ${WEFT_LINKED})
