pyro_folder(api USES inproc agent runtime symbol format)
