// Profiles programs from inside, through the preload library: it takes in the region of each of
// their processes, and reads them all on a thread of its own.
#pragma once

#include "base/log.h"
#include "inproc/kinds.h"
#include "runtime/jit/jit.h"
#include "runtime/poller.h"

struct preload_options {
    uint32_t kinds, hz;
    uint64_t heap_interval_bytes;
    bool with_subprocesses;
    bool with_threads;       // samples carry LABEL_THREAD_NAME and LABEL_THREAD_ID
    bool leaves_no_file;     // programs load the library from our memory, which ends with us
    uint32_t cached_modules; // see struct symbolizer_options
    int64_t naming_time_ns;  // how long one collection may spend on names
    struct jit *jit;         // or NULL; it must outlive the host
    const struct log *log;
};

struct preload_host;

struct pyro_error *preload_host_create(const struct preload_options *options,
                                       struct preload_host **out);
void preload_host_destroy(struct preload_host *host);
DEFINE_RELEASE(preload_host_release, struct preload_host, preload_host_destroy)

/** Returns the "NAME=value" variables that a child of ours needs, ending with NULL. */
char *const *preload_host_variables(const struct preload_host *host);

/** Leaves out the CPU and wall time that a poller covers. It must outlive the host. */
void preload_host_defer_to(struct preload_host *host, struct poller *poller);

/** Returns the backend for one kind. It needs no start, and does not own the host. */
struct pyro_backend preload_host_backend(struct preload_host *host, const struct kind *kind);

/** Returns how many samples have been read so far. Threads: any. */
uint64_t preload_host_sample_count(const struct preload_host *host);
