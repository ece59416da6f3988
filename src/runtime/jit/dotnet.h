// The diagnostics port of .NET, through which version 8 and later start and stop their maps.
#pragma once

#include "runtime/jit/target.h"

/** Returns the value of a setting such as "PerfMapEnabled", under either prefix; or NULL. */
const char *dotnet_setting(const struct jit_target *target, const char *name);

/** Returns why the process cannot be asked, with the remedy; or NULL. It sends nothing. */
struct pyro_error *dotnet_check_port(const struct jit_target *target);

/** Makes it write both kinds of map, of the code that it has and of all that comes later. */
struct pyro_error *dotnet_start_maps(const struct jit_target *target, int64_t deadline_ns);
struct pyro_error *dotnet_stop_maps(const struct jit_target *target, int64_t deadline_ns);
