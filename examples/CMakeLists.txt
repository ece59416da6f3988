add_executable(shop shop.c)
target_link_libraries(shop PRIVATE Threads::Threads m)

if(TARGET libpyrometer)
  foreach(name agent own_backend three_lines walk_report)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE libpyrometer)
  endforeach()
endif()
