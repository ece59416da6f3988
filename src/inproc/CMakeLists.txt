pyro_folder(inproc USES symbol unwind profile)
target_link_libraries(pyro_inproc PUBLIC ${CMAKE_DL_LIBS})

# A program that links the archive may bind lazily, and the signal handler must not enter the loader.
target_compile_options(pyro_inproc PRIVATE -fno-plt)
target_compile_options(pyro_unwind PRIVATE -fno-plt)

if(PYRO_SANITIZE MATCHES thread)
  set_source_files_properties(patch.c PROPERTIES COMPILE_DEFINITIONS PYRO_TSAN)
endif()
