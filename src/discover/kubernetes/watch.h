// Keeps a mirror fed: lists a collection, watches it, and starts again when it must.
// Threads: the loop's.
#pragma once

#include "discover/fetcher.h"
#include "discover/kubernetes/mirror.h"

/** Fill in the first part, and zero the rest. */
struct kube_watch {
    struct fetcher *fetcher;
    /**
     * Takes, with the mirror's context, each failure to read `what` and then NULL for the end of a
     * run of them. It owns the error, and sets *is_failing to whether there is one.
     */
    void (*report)(void *context, const char *what, bool *is_failing, struct pyro_error *error);
    const struct kube_discovery *cluster;
    const char *namespace; // NULL: all
    struct kube_mirror mirror;

    bool has_listed; // the mirror has been complete
    uv_timer_t timer;
    struct fetch fetch;
    uint64_t pause_ms; // after the last failure
    bool is_failing;
};

/** The loop's owner closes the timer, after kube_watch_stop(). */
void kube_watch_start(struct kube_watch *watch);
void kube_watch_stop(struct kube_watch *watch);
