// Reads a thread's interpreter frames as they were at one moment, while the thread runs on.
#pragma once

#include "runtime/footprint.h"
#include "runtime/known_paths.h"
#include "runtime/runtime.h"

/** A zeroed stack is empty and ready. Keep one for each thread: later reads are much cheaper. */
struct runtime_stack {
    runtime_frames frames; // from the leaf, hidden ones included; none if it runs no such code
    bool is_truncated;     // it has more than MAX_RUNTIME_FRAMES
    bool holds_lock;

    // The rest belongs to stack.c.
    runtime_frames earlier;
    runtime_frames accepted; // by the last reading that ended in a known path
    unsigned known_readings;
    uint64_t odd_call; // of the last attempt
    struct footprint footprint;
};

void runtime_stack_deinit(struct runtime_stack *stack);

/** `thread` is the address of a runtime_thread. False if every attempt was torn or unreadable. */
bool runtime_read_stack(struct runtime *runtime, uint64_t thread, struct runtime_stack *stack);
