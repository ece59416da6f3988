// Reads the stack of a thread that is off the CPU, from outside, into the sample that the BPF
// program would have sent. That program can copy only the stack of the thread that it runs in.
#pragma once

#include "observe/sampler.h"
#include "observe/wait_record.h"

/** Zero it, and set the first field. */
struct wait_stack_reader {
    uint32_t stack_limit;
    VEC(uint8_t) copies[2];
};

/** Fills in the kernel frames and the cursor of a sample, which are valid until the next call. */
void wait_stack_read(struct wait_stack_reader *reader, const struct bpf_sleeper *sleeper,
                     struct raw_sample *sample);

void wait_stack_reader_deinit(struct wait_stack_reader *reader);
