// The samplers that one mode puts on a target, and which kinds of profile each of them gives.
#pragma once

#include "base/buf.h"
#include "cli/session_flags.h"
#include "observe/observer.h"
#include "observe/preload_host.h"
#include "runtime/jit/variables.h"

/** Set the first four fields of a zeroed one. It must not move after that. */
struct samplers {
    const struct session_flags *flags;
    const struct log *log;
    uint32_t kinds;
    enum mode mode;

    struct jit *jit;
    struct observer *observer;
    struct preload_host *preload;
    struct poller *poller; // for interpreters, where BPF does not read them
    uint32_t observed_kinds, preloaded_kinds, polled_kinds;
    bool was_refused; // it was the kernel that made samplers_attach() fail

    variable_list variables; // for a child, ending with NULL
    struct arena text;
    struct source {
        struct pyro_backend native; // zeroed if there is none
        struct poller *poller;
        uint32_t kind;
    } sources[KIND_COUNT];
};

/** Does what comes before the start of a command, which is NULL for a process that is running. */
struct pyro_error *samplers_prepare(struct samplers *samplers, char *const *argv);

/** `is_held` says that the process is our child, and waits just before its exec. */
struct pyro_error *samplers_attach(struct samplers *samplers, pid_t pid, bool is_held);

/** Appends the name of the mode, such as "BPF mode, with the preload library". */
void samplers_describe(const struct samplers *samplers, struct buf *out);

/** Returns the backend for one of the kinds. It needs no start, and owns nothing. */
struct pyro_backend samplers_backend(struct samplers *samplers, const struct kind *kind);

uint64_t samplers_sample_count(const struct samplers *samplers);

/** Stops profiling, and leaves it zeroed. The target runs on. */
void samplers_deinit(struct samplers *samplers);
