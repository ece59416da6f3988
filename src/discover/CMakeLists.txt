pyro_folder(discover USES base profile format net PACKAGES jansson libpcre2-8)
