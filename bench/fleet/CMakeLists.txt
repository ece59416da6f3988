add_executable(bench_fleet_make make.c program.c)
target_link_libraries(bench_fleet_make PRIVATE pyro_agent m)
add_executable(bench_fleet_send send.c)
target_link_libraries(bench_fleet_send PRIVATE pyro_agent)
