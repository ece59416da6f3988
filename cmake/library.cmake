# libpyrometer: the functions that src/libpyrometer.map lists, and whatever they need.
set(exports_file ${PROJECT_SOURCE_DIR}/src/libpyrometer.map)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${exports_file})
file(READ ${exports_file} exports)
string(REGEX MATCHALL "pyro_[a-z_]+" exports "${exports}")
list(TRANSFORM exports PREPEND -Wl,--undefined= OUTPUT_VARIABLE roots)

add_library(libpyrometer SHARED src/base/version.c)
set_target_properties(libpyrometer PROPERTIES
  OUTPUT_NAME pyrometer VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports_file})
target_link_libraries(libpyrometer PRIVATE pyro_api)
# It is never unloaded, as signal handlers and hooks point into it.
target_link_options(libpyrometer PRIVATE ${roots}
  -Wl,--version-script=${exports_file} -Wl,--undefined-version -Wl,-z,nodelete -Wl,-Bsymbolic)
