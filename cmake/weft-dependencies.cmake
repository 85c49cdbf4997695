# Finds what weft needs, both for its own build and for find_package(weft).
#
# Defines weft::hana and weft::llvm where they are found, and WEFT_MISSING_* to say what to do where they are not.

set(WEFT_MISSING_HANA
  "weft needs Boost.Hana (Debian: libboost-dev). Install it, or set WEFT_HANA_INCLUDE_DIR to the folder above boost/.")
set(WEFT_MISSING_LLVM
  "weft::cpu needs the headers and shared library of LLVM 19 to 22 (Debian: llvm-19-dev). \
Install them, or set WEFT_LLVM_CONFIG to their llvm-config.")

# Imports the LLVM that `llvm_config` describes, if it will do. Its compiler flags are not taken: they turn off
# exceptions. Nor are its static libraries, which crash OpenCL and Vulkan drivers that load an LLVM of their own.
function(weft_import_llvm llvm_config)
  execute_process(COMMAND "${llvm_config}" --version --includedir --libdir
    OUTPUT_VARIABLE answer RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0 OR NOT answer MATCHES "^(19|20|21|22)\\.[^\n]*\n([^\n]+)\n([^\n]+)")
    return()
  endif()
  set(major ${CMAKE_MATCH_1})
  set(include_dir "${CMAKE_MATCH_2}")
  set(library_dir "${CMAKE_MATCH_3}")
  foreach(name IN ITEMS LLVM-${major} LLVM)
    set(library "${library_dir}/${CMAKE_SHARED_LIBRARY_PREFIX}${name}${CMAKE_SHARED_LIBRARY_SUFFIX}")
    if(EXISTS "${library}" AND EXISTS "${include_dir}/llvm-c/Core.h")
      add_library(weft::llvm UNKNOWN IMPORTED)
      set_target_properties(weft::llvm PROPERTIES
        IMPORTED_LOCATION "${library}"
        INTERFACE_INCLUDE_DIRECTORIES "${include_dir}")
      set(WEFT_LLVM_CONFIG "${llvm_config}" CACHE FILEPATH "The llvm-config of the LLVM that weft::cpu uses" FORCE)
      return()
    endif()
  endforeach()
endfunction()

# The newest comes first, since it knows the most processors.
function(weft_find_llvm)
  foreach(name IN ITEMS llvm-config-22 llvm-config-21 llvm-config-20 llvm-config-19 llvm-config)
    unset(weft_candidate)
    find_program(weft_candidate ${name} NO_CACHE)
    if(weft_candidate AND NOT TARGET weft::llvm)
      weft_import_llvm("${weft_candidate}")
    endif()
  endforeach()
endfunction()

find_package(Threads REQUIRED)

find_path(WEFT_HANA_INCLUDE_DIR boost/hana.hpp
  HINTS ${Boost_INCLUDE_DIRS} ${BOOST_ROOT} ENV BOOST_ROOT PATH_SUFFIXES include)
if(WEFT_HANA_INCLUDE_DIR AND NOT TARGET weft::hana)
  add_library(weft::hana INTERFACE IMPORTED)
  target_include_directories(weft::hana INTERFACE "${WEFT_HANA_INCLUDE_DIR}")
endif()

if(NOT TARGET weft::llvm)
  if(WEFT_LLVM_CONFIG)
    weft_import_llvm("${WEFT_LLVM_CONFIG}")
  else()
    weft_find_llvm()
  endif()
endif()
