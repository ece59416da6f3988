# The preload library goes into programs of any glibc or musl. So it is linked against no libc, and
# so asks for no symbol version; and it is never built with a sanitizer.
get_directory_property(options COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX "sanitize|stack-protector")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}" LINK_OPTIONS "")

file(GLOB sources CONFIGURE_DEPENDS *.c ../inproc/probe/*.c ../unwind/*.c)
add_library(preload MODULE ${sources} ../inproc/patch.c ../base/maps_line.c ../base/thread.c)
target_compile_definitions(preload PRIVATE PYRO_PRELOAD)
add_library(preload_java MODULE java/launch.c)
foreach(library preload preload_java)
  target_compile_options(${library} PRIVATE -O2 -g0 -U_FORTIFY_SOURCE -fno-stack-protector)
  target_link_options(${library} PRIVATE
    -nostdlib -s -Wl,--gc-sections -Wl,-z,relro,-z,now -Wl,--no-as-needed)
endforeach()

# Before glibc 2.34, threads and dlsym were in libraries of their own, which the program may not
# have loaded. Empty libraries of those names make us ask for them; later versions and musl cope.
file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
foreach(name libpthread.so.0 libdl.so.2)
  string(MAKE_C_IDENTIFIER "name_of_${name}" stub)
  add_library(${stub} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  set_target_properties(${stub} PROPERTIES NO_SONAME ON)
  target_link_options(${stub} PRIVATE -nostdlib -Wl,-soname,${name})
  add_dependencies(preload ${stub})
  target_link_libraries(preload PRIVATE $<TARGET_FILE:${stub}>)
endforeach()
target_link_libraries(preload PRIVATE gcc)
set_target_properties(preload PROPERTIES SKIP_BUILD_RPATH ON)
