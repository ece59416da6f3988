// How the BPF program sends interpreter frames: in chunks, ahead of their sample's record.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "runtime/walk_base.h"

/** The first word of everything in the ring. */
enum bpf_record_kind {
    RECORD_OF_SAMPLE,
    RECORD_OF_FRAMES
};

enum {
    CHUNK_FRAMES = 64
};

struct bpf_frame_chunk {
    __u64 kind; // RECORD_OF_FRAMES
    __u32 tid;
    __u16 first, count; // `first` frames of the stack have come before
    struct runtime_frame frames[CHUNK_FRAMES];
};

struct bpf_kept_key {
    __u64 code, owner;
    __u32 check, pid;
};

/** What a sample's record says of its chunks. See struct interpreted_stack. */
struct bpf_walked {
    __u64 thread;
    __u32 depth;
    __u16 ending;
    __u8 holds_lock, has_new_code;
};
