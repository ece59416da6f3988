pyro_folder(base PACKAGES libxxhash)
target_link_libraries(pyro_base PUBLIC Threads::Threads m)
