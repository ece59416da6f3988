// How long each upload of an in-use type speaks for its process. docs/querier-api.md gives the
// rules.
#pragma once

#include "query/meter.h"

enum {
    REPORT_LONGEST_MS = 15 * 60 * 1000
};

/** The uploads of one source at one instant, however many series they were split into. */
struct report {
    int64_t time_ms;
    uint32_t source;
    uint32_t interval_ms; // as stated, or 0
    uint32_t lasts_ms;
};

/** Returns what a stated duration says of its source's interval, or 0. */
uint32_t stated_interval_ms(int64_t duration_ns);

/**
 * Sets `lasts_ms`, which must be 0, for the reports of one source. Their times must rise. The
 * source may be several replicas that send the same labels.
 */
struct pyro_error *settle_reports(struct report *items, size_t count,
                                  const struct query_limits *limits);
