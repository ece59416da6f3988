pyro_folder(scrape USES base profile format net store query PACKAGES jansson)
