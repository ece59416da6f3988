// The environment variables that stand in for an agent's options.
#pragma once

#include "base/arena.h"
#include "base/error.h"

/**
 * Fills in what `opts` and `profiler` leave unset. Lists are made in `arena`. A setuid program's
 * variables are ignored, as they would let its user send its profiles anywhere.
 */
struct pyro_error *agent_variables_read(struct pyro_agent_opts *opts,
                                        struct pyro_profiler_opts *profiler, struct arena *arena);
