// Puts the tracker's and the sampler's events on every CPU, for a cgroup or for the whole machine.
// The kernel ends them when their CPU goes offline or their cgroup is removed, so they need
// renewing.
#pragma once

#include "observe/attach.h"

/** Set the first four fields of a zeroed one. */
struct cpu_events {
    const struct target *target;
    int64_t period_ns;
    struct tracker *tracker;
    struct sampler *sampler;

    uint64_t fingerprint; // of the CPUs and the cgroup that they were opened on
};

struct pyro_error *cpu_events_open(struct cpu_events *events);

/** Whether a CPU has come online, or the cgroup has been made anew, since they were opened. */
bool cpu_events_are_stale(const struct cpu_events *events);

/** Closes them all, so that they can be opened again. */
void cpu_events_close(struct cpu_events *events);

/** Gives the folder of a cgroup that is named by that, or by its path as /proc/PID/cgroup has it.
 */
struct pyro_error *cgroup_find(const char *name, struct buf *folder);
