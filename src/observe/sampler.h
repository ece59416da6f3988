// A source of raw samples: registers and a copy of the stack, at each tick of a thread's CPU time.
#pragma once

#include "observe/perf_event.h"
#include "runtime/walk_base.h"
#include "unwind/cursor.h"

/** A thread's interpreter frames. */
struct interpreted_stack {
    const struct runtime_frame *frames; // leaf first
    size_t depth;
    uint64_t thread; // the interpreter's object for it; 0 if it has none, or was not walked
    uint32_t ending; // WALK_END, WALK_BROKEN, or WALK_AGAIN if there were too many frames
    bool holds_lock;
};

/** It points into the sampler's ring, so it is valid only during the call that delivers it. */
struct raw_sample {
    int64_t time_ns;
    pid_t pid, tid;
    struct unwind_cursor cursor; // without views if the thread has no user stack just now

    const uint64_t *kernel_frames; // leaf first; none if the thread ran in user space
    size_t kernel_depth;

    // The return addresses that the kernel found by following frame pointers, on any stack.
    const uint64_t *linked_frames;
    size_t linked_depth;

    struct interpreted_stack interpreted;

    // Both are 0 in a sample of CPU time. Else it stands for this much waiting.
    int64_t waits, wait_ns;
    int64_t runnable_ns;   // the part of that in which the thread lacked only a CPU
    int64_t wait_began_ns; // tells this wait from the thread's others
    bool is_stackless;     // it ends a wait whose stack is known: see observe/wait_ledger.h
};

struct sample_consumer {
    void (*on_sample)(struct sample_consumer *consumer, struct raw_sample *sample);
    void (*on_lost)(struct sample_consumer *consumer, uint64_t samples);
};

struct sampler {
    const struct sampler_ops *ops;
    const fd_list *wake_fds; // one of them is readable when a batch of samples waits
    fd_list clocks;          // every attached event; their counts add up to the CPU time
    bool sees_kernel;        // else time in the kernel gives no samples
    int plans_fd;            // the BPF map of walk plans by pid, or -1 if it walks no interpreter
    int kept_texts_fd;       // the BPF map of texts that walks have kept, if there is one of plans
    struct bpf_object *wait_programs; // for observe/wait_probe.h; NULL without waits
};

struct sampler_ops {
    /** `clock` is the event to open, with its period and inheritance filled in. */
    struct pyro_error *(*attach)(struct sampler *sampler, struct perf_event_attr clock,
                                 struct perf_scope scope);

    /** Delivers at least the samples taken up to `until_ns`, in order for each thread. */
    void (*drain)(struct sampler *sampler, int64_t until_ns, struct sample_consumer *consumer);

    void (*destroy)(struct sampler *sampler);
};

struct bpf_sampler_options {
    uint32_t hz;
    uint32_t stack_limit; // in bytes
    bool with_cpu, with_waits;
    size_t max_ring_bytes; // a power of two; 0: no limit
};

struct pyro_error *sampler_bpf_create(const struct bpf_sampler_options *options,
                                      struct sampler **out);
/** `max_bytes` is for the rings of all CPUs; 0: no limit. */
struct pyro_error *sampler_perf_create(size_t max_bytes, struct sampler **out);

static inline void sampler_destroy(struct sampler *sampler)
{
    if (sampler) {
        fd_list_deinit(&sampler->clocks);
        sampler->ops->destroy(sampler);
    }
}
DEFINE_RELEASE(sampler_release, struct sampler, sampler_destroy)
