# Each NAME.c is the libFuzzer target fuzz_NAME. Files in seeds/NAME/ start it off.
file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_compile_options(fuzz_${name} PRIVATE -Wno-missing-prototypes)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE ${PYRO_FOLDER_TARGETS})
  list(APPEND all fuzz_${name})
endforeach()
target_sources(fuzz_server_file PRIVATE ../../src/cli/config_file.c
                                        ../../src/cli/server_credentials.c)
add_custom_target(fuzzers DEPENDS ${all})
