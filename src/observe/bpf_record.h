// What the BPF program and sampler_bpf.c say to each other.
#pragma once

#include "observe/bpf_frames.h"

enum {
    COPY_PAGE = 4096,       // stacks are copied in pieces that never span two pages
    MAX_COPY = 1024 * 1024, // for both stacks of a sample together
    MAX_KERNEL_FRAMES = 127,
};

// The leading words of the kernel's struct pt_regs.
#if defined(__x86_64__)
enum {
    PT_REGS_WORDS = 20,
    PT_REGS_PC = 16,
    PT_REGS_SP = 19,
    PT_REGS_GO_G = 1
};
#elif defined(__aarch64__)
enum {
    PT_REGS_WORDS = 33,
    PT_REGS_PC = 32,
    PT_REGS_SP = 31,
    PT_REGS_GO_G = 28
};
#endif

struct bpf_settings {
    __u32 stack_limit;
    __u32 pid_namespace; // the inode of the one to report ids in; 0 for the first namespace
    __u32 period_ns;
};

struct kernel_stack {
    __u64 depth;
    __u64 frames[MAX_KERNEL_FRAMES];
};

/** A wait that has ended, weighted to stand for those that were not chosen. */
struct bpf_wait {
    __u64 began_ns;
    __u64 ns, runnable_ns; // the second is part of the first
    __u32 count;
    __u32 is_known; // a survey has given the reader its stack, and its time until then
};

struct bpf_stack_copy {
    __u64 runtime_addr, len;
};

struct bpf_record {
    __u64 kind; // RECORD_OF_SAMPLE
    __u64 time_ns;
    __u32 pid, tid;
    struct bpf_wait wait;      // zero for a tick. If `is_known`, the record ends here
    __u64 regs[PT_REGS_WORDS]; // of user space
    struct bpf_stack_copy copies[2];
    struct bpf_walked walked;
    struct kernel_stack kernel;
    __u8 bytes[]; // the copies, one after the other
};
