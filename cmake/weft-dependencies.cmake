# Finds what weft needs, both for its own build and for find_package(weft).
#
# Defines weft::hana, and the library that WEFT_NEEDS_* names for each target, where they are found. WEFT_MISSING_* says
# what to do where they are not.

set(WEFT_MISSING_HANA
  "weft needs Boost.Hana (Debian: libboost-dev). Install it, or set WEFT_HANA_INCLUDE_DIR to the folder above boost/.")

set(WEFT_NEEDS_cpu weft::llvm)
set(WEFT_MISSING_cpu
  "weft::cpu needs the headers and shared library of LLVM 19 to 22 (Debian: llvm-19-dev). \
Install them, or set WEFT_LLVM_CONFIG to their llvm-config.")

set(WEFT_NEEDS_cuda weft::cuda_headers)
set(WEFT_MISSING_cuda "weft::cuda needs the CUDA toolkit's cuda.h and nvrtc.h. Install it, or set CUDAToolkit_ROOT.")

set(WEFT_NEEDS_opencl weft::opencl_loader)
set(WEFT_MISSING_opencl
  "weft::opencl needs OpenCL's C++ headers and its loader (Debian: opencl-clhpp-headers, ocl-icd-opencl-dev).")

set(WEFT_NEEDS_vulkan weft::vulkan_tools)
set(WEFT_MISSING_vulkan
  "weft::vulkan needs Vulkan's headers, SPIRV-Headers and SPIRV-Tools (Debian: libvulkan-dev, spirv-headers, spirv-tools).")

# Defines `name` if every one of its folders and libraries was found.
function(weft_import name)
  cmake_parse_arguments(arg "" "" "FOLDERS;LIBRARIES" ${ARGN})
  if(NOT TARGET ${name} AND NOT ARGN MATCHES "-NOTFOUND")
    add_library(${name} INTERFACE IMPORTED)
    target_include_directories(${name} INTERFACE ${arg_FOLDERS})
    target_link_libraries(${name} INTERFACE ${arg_LIBRARIES})
  endif()
endfunction()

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
weft_import(weft::hana FOLDERS "${WEFT_HANA_INCLUDE_DIR}")

if(NOT TARGET weft::llvm)
  if(WEFT_LLVM_CONFIG)
    weft_import_llvm("${WEFT_LLVM_CONFIG}")
  else()
    weft_find_llvm()
  endif()
endif()

# NVRTC, the CUDA driver and Vulkan's loader are loaded at run time, so a program starts without them.
find_package(CUDAToolkit QUIET)
find_path(WEFT_CUDA_INCLUDE_DIR nvrtc.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
weft_import(weft::cuda_headers FOLDERS "${WEFT_CUDA_INCLUDE_DIR}" LIBRARIES ${CMAKE_DL_LIBS})

find_path(WEFT_OPENCL_INCLUDE_DIR CL/opencl.hpp)
find_library(WEFT_OPENCL_LIBRARY OpenCL)
weft_import(weft::opencl_loader FOLDERS "${WEFT_OPENCL_INCLUDE_DIR}" LIBRARIES "${WEFT_OPENCL_LIBRARY}")

find_path(WEFT_VULKAN_INCLUDE_DIR vulkan/vulkan.hpp HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
find_path(WEFT_SPIRV_INCLUDE_DIR spirv/unified1/spirv.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
find_path(WEFT_SPIRV_TOOLS_INCLUDE_DIR spirv-tools/libspirv.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
find_library(WEFT_SPIRV_TOOLS_LIBRARY SPIRV-Tools HINTS ENV VULKAN_SDK PATH_SUFFIXES lib)
weft_import(weft::vulkan_tools
  FOLDERS "${WEFT_VULKAN_INCLUDE_DIR}" "${WEFT_SPIRV_INCLUDE_DIR}" "${WEFT_SPIRV_TOOLS_INCLUDE_DIR}"
  LIBRARIES "${WEFT_SPIRV_TOOLS_LIBRARY}" ${CMAKE_DL_LIBS})
