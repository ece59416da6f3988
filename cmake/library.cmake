# libpyrometer, shared and static. Both are made of one object, which holds the functions that
# src/libpyrometer.map lists and whatever they need, and in which no other name is global.
set(exports_file ${PROJECT_SOURCE_DIR}/src/libpyrometer.map)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${exports_file})
file(READ ${exports_file} exports)
string(REGEX MATCHALL "pyro_[a-z_]+" exports "${exports}")
list(TRANSFORM exports PREPEND -Wl,--undefined= OUTPUT_VARIABLE roots)
list(TRANSFORM exports PREPEND --keep-global-symbol= OUTPUT_VARIABLE globals)

function(pyro_gather_archives target)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL STATIC_LIBRARY AND NOT $<TARGET_FILE:${target}> IN_LIST archives)
    list(APPEND archives $<TARGET_FILE:${target}>)
    get_target_property(used ${target} LINK_LIBRARIES)
    foreach(other ${used})
      if(TARGET ${other})
        pyro_gather_archives(${other})
      endif()
    endforeach()
    set(archives ${archives} PARENT_SCOPE)
  endif()
endfunction()
pyro_gather_archives(pyro_api)

# Other people's libraries go inside too, where the system has them as archives.
set(needs m)
set(others iberty deflate lzma zstd)
if(NOT TARGET llhttp)
  list(APPEND others llhttp)
endif()
foreach(name ${others})
  find_library(PYRO_ARCHIVE_${name} lib${name}.a)
  if(PYRO_ARCHIVE_${name})
    list(APPEND archives ${PYRO_ARCHIVE_${name}})
  else()
    list(APPEND needs ${name})
  endif()
endforeach()

set(object ${PROJECT_BINARY_DIR}/pyrometer.o)
add_custom_command(
  OUTPUT ${object}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -Wl,--gc-sections,--force-group-allocation ${roots}
          -Wl,--start-group ${archives} -Wl,--end-group -o ${object}
  COMMAND ${CMAKE_OBJCOPY} ${globals} ${object}
  DEPENDS ${archives} ${exports_file}
  COMMENT "Linking the library's object")
add_custom_target(library_object DEPENDS ${object})

add_library(libpyrometer SHARED ${object})
add_library(libpyrometer_static STATIC ${object})
set_target_properties(libpyrometer PROPERTIES
  EXPORT_NAME pyrometer VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(libpyrometer_static PROPERTIES EXPORT_NAME static)
foreach(library libpyrometer libpyrometer_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME pyrometer LINKER_LANGUAGE C)
  add_dependencies(${library} library_object)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()

# It is never unloaded, as signal handlers and hooks point into it.
target_link_libraries(libpyrometer PRIVATE ${needs} Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(libpyrometer PRIVATE
  -Wl,--version-script=${exports_file} -Wl,-z,nodelete -Wl,-Bsymbolic)
if(NOT PYRO_SANITIZE) # whose runtimes come with the program
  target_link_options(libpyrometer PRIVATE -Wl,-z,defs)
endif()

# GCC leaves the index of the unwind tables out of a fully static program, unless it is asked.
list(TRANSFORM needs PREPEND -l)
set(static_flags -Wl,--eh-frame-hdr ${needs} -ldl -pthread)
target_link_libraries(libpyrometer_static INTERFACE ${static_flags})
