# The library pyro_proto: a/b.proto becomes "a/b.pb-c.h" and its descriptors.
find_program(PROTOC NAMES protoc-c protoc REQUIRED)
file(GLOB_RECURSE protos CONFIGURE_DEPENDS *.proto)
foreach(proto ${protos})
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${proto})
  string(REGEX REPLACE "proto$" "pb-c" stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  list(APPEND generated ${stem}.c ${stem}.h)
endforeach()
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR} --c_out=${CMAKE_CURRENT_BINARY_DIR} ${protos}
  DEPENDS ${protos})

add_library(pyro_proto STATIC ${generated})
target_include_directories(pyro_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
pyro_link_packages(pyro_proto libprotobuf-c)
