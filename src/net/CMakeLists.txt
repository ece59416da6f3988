pyro_folder(net USES base PACKAGES libcurl)
