// Turns a raw sample into a stack of a tally: kernel frames, user frames, then the process's name.
#pragma once

#include "observe/interleave.h"
#include "observe/tracker.h"

struct stack_walker {
    struct tally *tally;
    uint32_t tally_serial; // must change whenever the tally is replaced, and never be 0

    bool with_threads; // samples are labelled with their thread's name

    const struct process *process;
    int64_t time_ns;
    const struct code_region *region; // of the latest frame, and likely of the next
    struct unwind_rule generated;     // of the latest frame, if that is generated code
    size_t depth;
    uint32_t frames[MAX_STACK_DEPTH + MAX_RUNTIME_FRAMES + 8];
    struct interleaver interleaver;
};

/** Returns the sample's row in the tally, or TALLY_FULL. It moves the sample's cursor. */
uint32_t stack_walk(struct stack_walker *walker, struct thread *thread, struct raw_sample *sample);

/** Returns the row for a process's time under one frame such as FRAME_UNSAMPLED, or TALLY_FULL. */
uint32_t stack_of_note(struct tally *tally, const struct process *process, const char *note);
