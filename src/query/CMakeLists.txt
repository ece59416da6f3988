pyro_folder(query USES base profile store PACKAGES libpcre2-8)
