// Puts the tracker's and the sampler's events on a target. Its later threads and children inherit
// them in the kernel, so they are followed from their first instruction.
#pragma once

#include "observe/sampler.h"
#include "observe/tracker.h"

struct target {
    pid_t pid;
    bool awaits_exec; // it is held between fork and exec, and profiling begins with the exec
    bool with_subprocesses;

    enum scope_kind kind; // the fields above are for SCOPE_THREAD
    const char *cgroup;   // its folder, for SCOPE_CGROUP
};

struct pyro_error *attach_target(const struct target *target, int64_t period_ns,
                                 struct tracker *tracker, struct sampler *sampler);
