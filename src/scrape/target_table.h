// Keeps the running targets equal to what discovery lists. Targets come in groups, such as those of
// one file or pod, so a change costs only its group. One that is listed twice is scraped once, and
// one that stays listed keeps its rhythm and its baselines. Threads: the loop's.
#pragma once

#include "scrape/target.h"

/** Replaces the group of this key. NULL removes it, and cannot fail. */
struct pyro_error *target_table_set(struct scrape_context *context, const struct scrape_job *job,
                                    uint64_t key, const struct target_list *list);

/** Stops every target. */
void target_table_clear(struct scrape_context *context);
