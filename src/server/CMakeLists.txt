pyro_folder(server USES base profile format net store query scrape PACKAGES jansson libxxhash)
target_link_libraries(pyro_server PUBLIC pyro_proto)

set(page index.html app.js app.css)
list(TRANSFORM page PREPEND ${PROJECT_BINARY_DIR}/ui/)
pyro_embed(page.c ${page})
add_dependencies(pyro_server ui)
