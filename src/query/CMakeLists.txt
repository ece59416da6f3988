pyro_folder(query USES base profile format discover store)
