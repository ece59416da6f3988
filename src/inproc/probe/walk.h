// Unwinds a stack of this process into a sample. Signal-safe.
#pragma once

#include "inproc/region.h"
#include "unwind/cursor.h"

/** The part of a thread's own stack that is known to be readable. Zeroed before its first use. */
struct own_stack {
    uint64_t low, top;
};

struct probe_stack {
    uint8_t copy[16 * 1024]; // of a stack that is not the thread's own, a piece at a time
    union event_buffer event;
};

/**
 * Fills in the sample's frames, depth and flags. `own` is the calling thread's, or NULL when the
 * cursor is another's. Unless `first_pc` is 0, the frames before the one that has it are left out.
 */
void walk_stack(const struct unwind_cursor *start, struct own_stack *own, uint64_t first_pc,
                struct probe_stack *out);

/** Makes a sample's only frame the instruction at `pc`, or leaves it none if that is not code. */
void walk_one_frame(uint64_t pc, struct sample_event *out);
