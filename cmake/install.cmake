# Installs the headers, the libraries and what find_package(weft) reads.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/weft")

configure_file(cmake/weft-config.cmake.in weft-config.cmake @ONLY)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMinorVersion)

install(DIRECTORY include/weft TYPE INCLUDE)
install(TARGETS weft_headers ${WEFT_LIBRARIES} EXPORT weft-targets)
install(EXPORT weft-targets NAMESPACE weft:: DESTINATION "${package_dir}")
install(FILES
  cmake/weft-dependencies.cmake
  "${PROJECT_BINARY_DIR}/weft-config.cmake"
  "${PROJECT_BINARY_DIR}/weft-config-version.cmake"
  DESTINATION "${package_dir}")
install(FILES LICENSE TYPE DOC)
