// What a profiler with PYRO_PROFILER_INTERPRETER is made of: a poller, and what it has gathered.
// Threads: any.
#pragma once

#include "base/error.h"

struct interpreter_profiler;

/** The options have been checked, and have their defaults filled in. */
struct pyro_error *interpreter_profiler_start(const struct pyro_profiler_opts *opts,
                                              struct interpreter_profiler **out);

/** `kind` is one of those that it was started with. */
struct pyro_error *interpreter_profiler_report(struct interpreter_profiler *profiler,
                                               enum pyro_kind kind, bool reset,
                                               struct pyro_profile **out);

/** What was gathered stays. Again does nothing. */
void interpreter_profiler_stop(struct interpreter_profiler *profiler);

/** Stops it too. NULL is allowed. */
void interpreter_profiler_destroy(struct interpreter_profiler *profiler);
