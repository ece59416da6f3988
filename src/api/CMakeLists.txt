pyro_folder(api USES inproc agent symbol format)
