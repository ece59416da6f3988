pyro_folder(symbol USES base profile net)
