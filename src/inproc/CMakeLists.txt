pyro_folder(inproc USES symbol unwind profile)
target_link_libraries(pyro_inproc PUBLIC ${CMAKE_DL_LIBS})
