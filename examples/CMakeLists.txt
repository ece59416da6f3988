add_executable(shop shop.c)
target_link_libraries(shop PRIVATE Threads::Threads m)

if(NOT PYRO_STATIC AND NOT PYRO_FUZZ)
  foreach(name agent own_backend)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE libpyrometer)
  endforeach()
endif()
