pyro_folder(scrape USES base profile format net discover store query)
