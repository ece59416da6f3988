pyro_folder(store USES base profile format PACKAGES sqlite3 libzstd libxxhash)
