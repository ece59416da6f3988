pyro_folder(workload USES base profile format discover)
