// Gives each process that runs an interpreter its runtime, and the BPF program its plan.
#pragma once

#include "observe/process.h"
#include "observe/sampler.h"
#include "runtime/stack.h"

/** The calls that the tracker makes do nothing when this is NULL. */
struct interpreters {
    int plans_fd;
    const struct log *log;
    int kept_texts_fd;

    // For interpreters_read_blocked(). The threads are those of one runtime at one time.
    const struct runtime *listed_runtime;
    int64_t listed_ns;
    runtime_threads threads;
    struct runtime_stack stack;
};

void interpreters_deinit(struct interpreters *interpreters);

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

/** Names a frame that BPF sent. The texts last until the next call, or as long as `arena`. */
bool interpreters_name(const struct interpreters *interpreters, struct runtime *runtime,
                       const struct runtime_frame *frame, struct arena *arena,
                       struct named_frame *out);

/**
 * Reads the frames of a thread that is not running, valid until the next call. Calls for one
 * process with the same `now_ns` share the search for its threads.
 */
struct interpreted_stack interpreters_read_blocked(struct interpreters *interpreters,
                                                   struct process *process, pid_t tid,
                                                   int64_t now_ns);
