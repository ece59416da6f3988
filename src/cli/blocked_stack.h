// The native stacks of threads that wait in the kernel, read without pausing anything. The kernel
// tells only a waiting thread's pc and sp, which is enough for code that keeps no frame pointer.
#pragma once

#include "observe/process.h"
#include "runtime/remote.h"
#include "symbol/symbolizer.h"

/** Zero it, and set `memory` and `binaries.log`. */
struct blocked_stacks {
    struct remote *memory;
    struct binary_cache binaries;

    // The rest belongs to blocked_stack.c.
    struct process process;
    struct symbolizer *symbolizer;
};

void blocked_stacks_deinit(struct blocked_stacks *stacks);

/** Adds a thread's stack to `profile`, and gives its id. That is 0 if the thread keeps running. */
struct pyro_error *blocked_stack_read(struct blocked_stacks *stacks, pid_t tid,
                                      struct pyro_profile *profile, uint32_t *stack);
