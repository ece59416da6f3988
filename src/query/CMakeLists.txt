pyro_folder(query USES base profile format store PACKAGES libpcre2-8)
