// A target that is being scraped, with a feed for each of its profiles. Threads: the loop's.
#pragma once

#include <pthread.h>

#include "discover/fetcher.h"
#include "scrape/digester.h"

/** What all targets and all discovery share. */
struct scrape_context {
    struct scraper_options options;
    uv_loop_t loop;
    struct fetcher fetcher;
    struct digester digester;

    struct map groups; // see target_table.h

    // Other threads read the rest, and what it leads to. The loop locks only to change it.
    pthread_mutex_t lock;
    struct map targets; // by identity
    struct scraper_counters counters;
};

enum health {
    HEALTH_UNKNOWN,
    HEALTH_UP,
    HEALTH_DOWN,
    HEALTH_ELSEWHERE // another node of the cluster scrapes it
};

struct scrape_time {
    int64_t start_ns; // since the Unix epoch
    int64_t duration_ns;
};

struct feed {
    struct target *target;
    const struct planned_profile *profile;
    uv_timer_t timer;
    struct fetch fetch;
    uint64_t due_ms;              // of the next scrape, by the loop's clock
    int64_t start_ns, started_at; // of the fetch: by the wall clock, and the monotonic one
    struct cumulative baseline;
    unsigned backlog; // replies that the digester has
    bool is_held_up;  // by that backlog

    enum health health;
    struct scrape_time last;
    struct pyro_error *last_error;
};

struct target {
    struct scrape_context *context;
    const struct scrape_job *job;
    const char *tenant;
    struct target_plan plan;
    struct buf labels_json; // the members that its feeds have in common in /targets
    size_t group_count;     // of those that list it
    size_t holds;           // its timers, and replies that the digester has
    bool is_stopped;
    struct feed feeds[]; // one for each profile of the plan
};

/** Takes over the plan, which must have a profile, and begins to scrape. NULL without memory. */
struct target *target_start(struct scrape_context *context, const struct scrape_job *job,
                            struct target_plan *plan);

/** Drops the scrapes under way. The loop frees the target soon after. */
void target_stop(struct target *target);
