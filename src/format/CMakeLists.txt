pyro_folder(format USES base profile PACKAGES libdeflate jansson)
