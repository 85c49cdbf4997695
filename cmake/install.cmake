# Installs the headers, the libraries and what find_package(weft) reads.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/weft")

configure_file(cmake/weft-config.cmake.in weft-config.cmake @ONLY)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMinorVersion)

install(DIRECTORY include/weft TYPE INCLUDE)

# Each target is exported by itself, so that it can be left out where its dependencies are missing.
install(TARGETS weft_headers EXPORT weft-shared)
foreach(name IN ITEMS runtime gpu ${WEFT_TARGETS})
  get_target_property(library weft::${name} ALIASED_TARGET)
  if(name IN_LIST WEFT_TARGETS)
    install(TARGETS ${library} EXPORT weft-${name})
  else()
    install(TARGETS ${library} EXPORT weft-shared)
  endif()
endforeach()
foreach(name IN ITEMS shared ${WEFT_TARGETS})
  install(EXPORT weft-${name} NAMESPACE weft:: DESTINATION "${package_dir}")
endforeach()

install(FILES
  cmake/weft-dependencies.cmake
  "${PROJECT_BINARY_DIR}/weft-config.cmake"
  "${PROJECT_BINARY_DIR}/weft-config-version.cmake"
  DESTINATION "${package_dir}")
install(FILES LICENSE TYPE DOC)
