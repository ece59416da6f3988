# The target `ui` bundles the server's page and the file viewer, for the binary to embed.
find_program(NODE NAMES node nodejs REQUIRED)

set(bundle index.html app.js app.css viewer.js viewer.css)
list(TRANSFORM bundle PREPEND ${PROJECT_BINARY_DIR}/ui/)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
list(FILTER sources EXCLUDE REGEX "\\.test\\.ts$")

add_custom_command(
  OUTPUT ${bundle}
  COMMAND sh scripts/install.sh
  COMMAND ${NODE} scripts/build.js ${PROJECT_BINARY_DIR}/ui
  DEPENDS ${sources} package-lock.json tsconfig.json scripts/build.js
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Bundling the web UI"
  VERBATIM)
add_custom_target(ui DEPENDS ${bundle})
