pyro_folder(query USES base profile format discover store)
target_link_libraries(pyro_query PUBLIC m)
