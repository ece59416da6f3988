// Puts the chunks of interpreter frames together again. Those of several CPUs may be interleaved.
#pragma once

#include "observe/bpf_frames.h"
#include "observe/sampler.h"

/** A zeroed one is empty and ready. */
struct frame_chunks {
    VEC(struct pending_frames {
        uint32_t tid; // 0 when free
        VEC(struct runtime_frame) frames;
    }) stacks;
    size_t next_victim;
};

void frame_chunks_add(struct frame_chunks *chunks, const struct bpf_frame_chunk *chunk);

/** Returns a sample's frames, valid until the next call. They are broken if a chunk is missing. */
struct interpreted_stack frame_chunks_take(struct frame_chunks *chunks, uint32_t tid,
                                           const struct bpf_walked *walked);

void frame_chunks_deinit(struct frame_chunks *chunks);
