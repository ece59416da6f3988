pyro_folder(store USES base profile PACKAGES sqlite3 libzstd libxxhash)
