// Gives each process that runs an interpreter its runtime, and the BPF program its plan.
#pragma once

#include "observe/process.h"
#include "observe/sampler.h"

/** The calls that the tracker makes do nothing when this is NULL. */
struct interpreters {
    int plans_fd;
    const struct log *log;
};

/** The process has mapped `region`, which may be NULL. */
void interpreters_notice(struct interpreters *interpreters, struct process *process,
                         const struct code_region *region);

void interpreters_inherit(struct interpreters *interpreters, struct process *child,
                          const struct process *parent);

/** The process has ended, or runs another program. */
void interpreters_forget(struct interpreters *interpreters, struct process *process);

/** Empties a sample's frames unless they come from a plan that holds for the process. */
void interpreters_check(struct interpreters *interpreters, struct process *process,
                        struct interpreted_stack *stack);
