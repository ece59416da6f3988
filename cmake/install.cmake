# What `cmake --install` puts in place. Nothing in it names the prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS pyrometer)
install(FILES LICENSE TYPE DOC)
if(NOT TARGET libpyrometer)
  return()
endif()

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/pyrometer)
install(FILES include/pyrometer.h TYPE INCLUDE)
install(TARGETS libpyrometer libpyrometer_static EXPORT pyrometer
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT pyrometer NAMESPACE pyrometer:: FILE pyrometer-config.cmake DESTINATION ${package})
write_basic_package_version_file(pyrometer-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pyrometer-config-version.cmake DESTINATION ${package})

function(pyro_install_pkg_config name libs private_libs)
  file(RELATIVE_PATH includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
                                ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/pyrometer.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

list(JOIN static_flags " " flags)
pyro_install_pkg_config(pyrometer -lpyrometer "${flags}")
pyro_install_pkg_config(pyrometer-static "-l:libpyrometer.a ${flags}" "")
