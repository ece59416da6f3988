set(packages sqlite3 libzstd libxxhash expat)
if(PYRO_STATIC)
  pyro_folder(store USES base profile format net PACKAGES ${packages} libpq)
  target_compile_definitions(pyro_store PRIVATE PYRO_STATIC)
else()
  # Only the headers of libpq are used. It is loaded when it is needed.
  pkg_check_modules(PQ REQUIRED QUIET libpq)
  pyro_folder(store USES base profile format net PACKAGES ${packages})
  target_include_directories(pyro_store SYSTEM PUBLIC ${PQ_INCLUDE_DIRS})
endif()

file(GLOB scripts CONFIGURE_DEPENDS catalog/postgres/*.sql)
pyro_embed(catalog/postgres/schema.c ${scripts})
