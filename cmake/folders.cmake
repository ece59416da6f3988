# pyro_link_packages(TARGET PACKAGE...) links pkg-config packages, statically under PYRO_STATIC.
function(pyro_link_packages target)
  foreach(package ${ARGN})
    pkg_check_modules(PKG_${package} REQUIRED QUIET ${package})
    set(found PKG_${package})
    if(PYRO_STATIC)
      set(found PKG_${package}_STATIC)
    endif()
    target_include_directories(${target} SYSTEM PUBLIC ${${found}_INCLUDE_DIRS})
    target_link_libraries(${target} PUBLIC ${${found}_LDFLAGS})
  endforeach()
endfunction()

# pyro_folder(NAME [USES FOLDER...] [PACKAGES PACKAGE...]) makes the static library pyro_NAME from
# the C files in and below the current folder, BPF programs aside.
function(pyro_folder name)
  cmake_parse_arguments(ARG "" "" "USES;PACKAGES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "\\.bpf\\.c$")
  add_library(pyro_${name} STATIC ${sources})
  list(TRANSFORM ARG_USES PREPEND pyro_)
  target_link_libraries(pyro_${name} PUBLIC ${ARG_USES})
  pyro_link_packages(pyro_${name} ${ARG_PACKAGES})
endfunction()

# pyro_embed(SOURCE FILE...) lets SOURCE name each FILE by its base name in EMBED(), and rebuilds
# it when one changes. For a file made in another folder, also add_dependencies() on its target.
function(pyro_embed source)
  foreach(file ${ARGN})
    get_filename_component(folder ${file} DIRECTORY)
    set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS -Wa,-I${folder})
    set_property(SOURCE ${source} APPEND PROPERTY OBJECT_DEPENDS ${file})
  endforeach()
endfunction()
