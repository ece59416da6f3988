// Targets as people see them: the JSON of /targets, and the counts of their health.
#pragma once

#include "scrape/target.h"

/** Returns a label's value, or "hidden" if it may hold a secret. */
const char *shown_value(const char *name, const char *value);

/** Appends what becomes a target's `labels_json`. */
void target_describe(const struct scrape_job *job, const struct label_set *discovered,
                     const struct target_plan *plan, struct buf *out);

// Threads: any, with the context locked.
struct pyro_error *targets_write(const struct scrape_context *context, const char *tenant,
                                 struct buf *out);
void targets_count(const struct scrape_context *context, struct scraper_counters *counters);
