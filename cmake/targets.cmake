# Defines the libraries that users link, one for each of weft's targets.

# weft_add_target(cpu weft::llvm) defines weft::cpu, in the form that WEFT_COMPILE_ONCE asks for.
#
# The compiled form, weft_cpu_compiled, exists either way, because weft's own programs always use it. It is built only
# when something links it.
function(weft_add_target name)
  string(TOUPPER "WEFT_${name}" macro)

  add_library(weft_${name}_compiled STATIC "${PROJECT_SOURCE_DIR}/src/${name}.cpp")
  set_target_properties(weft_${name}_compiled PROPERTIES OUTPUT_NAME weft_${name} POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(weft_${name}_compiled PUBLIC ${macro} WEFT_COMPILE_ONCE)
  target_link_libraries(weft_${name}_compiled PUBLIC weft_core PRIVATE ${ARGN})
  # Optimised in every configuration, so that `build` is as quick in a user's debug build.
  target_compile_options(weft_${name}_compiled PRIVATE -O2)

  if(WEFT_COMPILE_ONCE)
    set(chosen weft_${name}_compiled)
  else()
    set(chosen weft_${name})
    set_target_properties(weft_${name}_compiled PROPERTIES EXCLUDE_FROM_ALL ON)
    add_library(weft_${name} INTERFACE)
    target_compile_definitions(weft_${name} INTERFACE ${macro})
    target_link_libraries(weft_${name} INTERFACE weft_core ${ARGN})
  endif()

  add_library(weft::${name} ALIAS ${chosen})
  set_target_properties(${chosen} PROPERTIES EXPORT_NAME ${name})
  set(WEFT_LIBRARIES ${WEFT_LIBRARIES} ${chosen} PARENT_SCOPE)
endfunction()
