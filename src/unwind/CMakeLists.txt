pyro_folder(unwind USES base)
