pyro_folder(agent USES format net)
