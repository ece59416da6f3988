// Runs this process's one probe for any number of profilers, with a thread that reads its ring.
// Threads: any.
#pragma once

#include "inproc/event_report.h"

/** One profiler's share of the engine. Zero it, then set the first three fields. */
struct subscription {
    struct probe_settings settings;
    struct report_options report;
    struct event_tally tally; // only its `without_threads`

    bool is_running;
    int64_t start_ns[KIND_COUNT], end_ns; // on the wall clock
    struct kind_tally live_at_end;
};

struct pyro_error *engine_subscribe(struct subscription *subscription);

/** What was gathered stays. Again does nothing. */
void engine_unsubscribe(struct subscription *subscription);

/** Gives an unresolved profile. */
struct pyro_error *engine_report(struct subscription *subscription, const struct kind *kind,
                                 bool reset, struct pyro_profile **out);

/** Unsubscribes too. */
void subscription_deinit(struct subscription *subscription);
