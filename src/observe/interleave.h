// Puts a thread's interpreter frames among its native ones, in the order of the calls.
#pragma once

#include "observe/interpreters.h"
#include "observe/tally.h"

enum {
    MAX_STACK_DEPTH = 8192, // of native frames
    REMEMBERED_FRAMES = 4096
};

/** Set the first field of a zeroed one. */
struct interleaver {
    const struct interpreters *interpreters;

    struct runtime *runtime;
    struct tally *tally;
    uint32_t tally_serial;

    size_t native_count;
    struct native_frame {
        uint64_t stack_end; // its caller's sp, or 0
        uint32_t frame;
        bool is_in_engine, is_loop, is_generated;
    } natives[MAX_STACK_DEPTH];

    // The tally's ids for frames that were seen lately.
    struct remembered_frame {
        uint64_t hash;
        uint32_t frame;
    } remembered[REMEMBERED_FRAMES];
};

/** Begins a sample. `tally_serial` changes whenever the tally is replaced. */
static inline void interleaver_start(struct interleaver *interleaver, struct runtime *runtime,
                                     struct tally *tally, uint32_t tally_serial)
{
    interleaver->runtime = runtime;
    interleaver->tally = tally;
    interleaver->tally_serial = tally_serial;
    interleaver->native_count = 0;
}

/** Describes the next native frame, from the leaf on. `stack_end` is its caller's sp, or 0. */
void interleaver_note(struct interleaver *interleaver, const struct code_region *region,
                      uint64_t runtime_addr, uint64_t stack_end);

/**
 * `frames` has the noted frames' ids, and room for the interpreter's. Rewrites it, and returns its
 * depth. *is_whole says whether the stack reaches its root, before and after.
 */
size_t interleave(struct interleaver *interleaver, const struct interpreted_stack *stack,
                  uint32_t *frames, bool *is_whole);
