// A source of targets: what file, HTTP and Kubernetes discovery have in common.
// Threads: the loop's.
#pragma once

#include "scrape/target.h"

/** Each kind of source begins with one. */
struct source {
    struct scrape_context *context;
    const struct scrape_job *job;

    /** Cancels its fetches, and frees all but itself. The loop's owner closes its timers. */
    void (*stop)(struct source *source);
    struct source *next;
};

struct source_list {
    struct scrape_context *context;
    struct source *first;
    struct arena arena; // holds the sources, and must outlast the loop
};

/** Returns a new source at the start of `size` zeroed bytes, or NULL when out of memory. */
void *source_create(struct source_list *sources, const struct scrape_job *job, size_t size,
                    void (*stop)(struct source *source));

/** Replaces one of the source's groups of targets, or with NULL removes it. */
struct pyro_error *source_publish(const struct source *source, uint64_t key,
                                  const struct target_list *list);
void source_withdraw(const struct source *source, uint64_t key);

/**
 * Takes the outcome of an attempt to read `what`. Every failure is counted, and the first of a run
 * is logged. `is_failing` starts as false, and remembers the run.
 */
void source_report(const struct source *source, const char *what, bool *is_failing,
                   struct pyro_error *error);

struct pyro_error *file_source_start(struct source_list *sources, const struct scrape_job *job,
                                     const struct file_discovery *config);
struct pyro_error *http_source_start(struct source_list *sources, const struct scrape_job *job,
                                     const struct http_discovery *config);
struct pyro_error *kube_source_start(struct source_list *sources, const struct scrape_job *job,
                                     const struct kube_discovery *config);
