pyro_folder(api USES agent symbol format)
if(TARGET pyro_inproc)
  target_link_libraries(pyro_api PUBLIC pyro_inproc)
endif()
