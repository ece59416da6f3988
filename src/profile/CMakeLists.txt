pyro_folder(profile USES base)
