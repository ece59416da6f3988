pyro_folder(format USES base profile PACKAGES libdeflate jansson yaml-0.1)
pyro_embed(svg.c ${CMAKE_CURRENT_SOURCE_DIR}/svg.js ${CMAKE_CURRENT_SOURCE_DIR}/svg.css)
pyro_embed(html.c ${PROJECT_BINARY_DIR}/ui/viewer.js ${PROJECT_BINARY_DIR}/ui/viewer.css)
add_dependencies(pyro_format ui)
