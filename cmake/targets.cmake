# Defines the libraries that users link.

# weft_add_library(cpu MACRO WEFT_CPU BASE runtime NEEDS weft::llvm) defines weft::cpu from src/cpu.cpp, in the form that
# WEFT_COMPILE_ONCE asks for. NEEDS lists what only the compiler uses.
#
# Both forms exist either way: weft_cpu, which is header-only, and weft_cpu_compiled, which weft's own programs always
# use. Unless it is to be installed, that is built only when something links it.
function(weft_add_library name)
  cmake_parse_arguments(arg "" "MACRO;BASE" "NEEDS" ${ARGN})
  set(headers weft_${name})
  set(compiled weft_${name}_compiled)

  add_library(${headers} INTERFACE)
  target_compile_definitions(${headers} INTERFACE ${arg_MACRO})
  target_link_libraries(${headers} INTERFACE weft_headers ${arg_NEEDS})

  add_library(${compiled} STATIC src/${name}.cpp)
  set_target_properties(${compiled} PROPERTIES OUTPUT_NAME weft_${name} POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(${compiled} PUBLIC ${arg_MACRO} WEFT_COMPILE_ONCE)
  target_link_libraries(${compiled} PUBLIC weft_headers PRIVATE ${arg_NEEDS})
  # Optimised in every configuration, so that `build` is as quick in a user's debug build.
  target_compile_options(${compiled} PRIVATE -O2)
  if(arg_BASE)
    target_link_libraries(${compiled} PUBLIC weft_${arg_BASE}_compiled)
  endif()

  if(WEFT_COMPILE_ONCE)
    set(chosen ${compiled})
  else()
    set(chosen ${headers})
  endif()
  if(NOT (WEFT_COMPILE_ONCE AND WEFT_INSTALL))
    set_target_properties(${compiled} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  add_library(weft::${name} ALIAS ${chosen})
  set_target_properties(${chosen} PROPERTIES EXPORT_NAME ${name})
endfunction()

# Defines the library of a target if what it needs was found, and adds its name to WEFT_TARGETS.
function(weft_add_target name)
  if(NOT TARGET ${WEFT_NEEDS_${name}})
    message(STATUS "${WEFT_MISSING_${name}}")
    return()
  endif()
  string(TOUPPER "WEFT_${name}" macro)
  weft_add_library(${name} MACRO ${macro} NEEDS ${WEFT_NEEDS_${name}} ${ARGN})
  set(WEFT_TARGETS ${WEFT_TARGETS} ${name} PARENT_SCOPE)
endfunction()

set(WEFT_TARGETS "")
