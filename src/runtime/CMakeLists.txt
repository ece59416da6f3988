pyro_folder(runtime USES symbol)
