// What a job makes of one discovered target: the labels of its series, and the URLs to fetch.
#pragma once

#include "scrape/config.h"

struct planned_profile {
    const struct profile_config *config;
    const char *url;
    const char *shown_url; // without the values that may be secret
    int64_t timeout_ns;    // with the time that the target spends recording
    bool is_timed;         // the target records for ?seconds=N
    bool is_delta;         // each reply covers its own period, so nothing is subtracted
};

/** A zeroed one is ready. */
struct target_plan {
    struct arena arena;      // holds all of its text
    struct label_set labels; // of its series, but for __name__
    int64_t interval_ns;
    VEC(struct planned_profile) profiles; // none if the target was dropped
    const char *fault;                    // why it cannot be scraped, or NULL. Then the URLs are ""
    uint64_t identity;                    // equal for plans of one job that do the same
};

/** Relabels the target. A fault of the target's own goes in the plan, and is no error. */
struct pyro_error *target_plan_make(const struct scrape_job *job,
                                    const struct label_set *discovered, struct target_plan *out);

void target_plan_deinit(struct target_plan *plan);
