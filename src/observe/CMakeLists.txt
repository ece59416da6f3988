pyro_folder(observe USES inproc runtime symbol unwind workload PACKAGES libbpf)

find_program(PYRO_CLANG NAMES clang REQUIRED)
set(program ${CMAKE_CURRENT_BINARY_DIR}/sample.bpf.o)
# Kernel and libbpf headers come from the target's own include folders.
set(includes ${PKG_libbpf_INCLUDEDIR} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM includes PREPEND -idirafter)
add_custom_command(
  OUTPUT ${program}
  COMMAND ${PYRO_CLANG} -target bpf -ffreestanding -O2 -g -Wall -Wextra -Werror
          -D__${CMAKE_SYSTEM_PROCESSOR}__ -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
          -I${PROJECT_SOURCE_DIR}/src ${includes}
          -MD -MF ${program}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/sample.bpf.c -o ${program}
  DEPENDS sample.bpf.c
  DEPFILE ${program}.d
  COMMENT "Compiling the BPF program")
pyro_embed(sampler_bpf.c ${program})

pyro_embed(preload_file.c ${PROJECT_BINARY_DIR}/src/preload/libpreload.so)
pyro_embed(preload_java.c ${PROJECT_BINARY_DIR}/src/preload/libpreload_java.so)
add_dependencies(pyro_observe preload preload_java)
