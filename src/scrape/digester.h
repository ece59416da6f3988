// Decodes the replies of targets and stores them, on libuv's worker threads. Replies that wait
// together share one write to the disk. Threads: the loop's.
#pragma once

#include <uv.h>

#include "profile/cumulative.h"
#include "scrape/target_plan.h"

/** What its pointers point to is the digester's until `on_done`. */
struct reply {
    const char *tenant;
    const struct target_plan *target;
    const struct planned_profile *profile;
    struct cumulative *baseline;
    struct buf body;
    int64_t start_ns; // since the Unix epoch

    /** Called once, on the loop, and perhaps at once. It owns the reply, and `error` in it. */
    void (*on_done)(struct reply *reply);
    struct pyro_error *error;
    struct reply *next;
};

/** Zero the rest. */
struct digester {
    uv_loop_t *loop;
    struct store *store;
    size_t max_decoded_bytes;

    struct reply *first, *last; // waiting
    size_t waiting_bytes, running_batches;
};

void digester_submit(struct digester *digester, struct reply *reply);

/** Fails the replies that wait. The loop runs on until those that have begun are done. */
void digester_stop(struct digester *digester);
