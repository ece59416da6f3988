// How long each upload of an in-use type speaks for its process. docs/querier-api.md gives the
// rules.
#pragma once

#include "base/error.h"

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

/** Long work asks this now and then, unless it is zeroed, and gives up if there is an error. */
struct patience {
    struct pyro_error *(*check)(const void *context);
    const void *context;
};

/** Returns what a stated duration says of its source's interval, or 0. */
uint32_t stated_interval_ms(int64_t duration_ns);

/** Sorts reports by source and time, and makes one of those that are equal in both. */
size_t join_reports(struct report *items, size_t count);

/**
 * Sets `lasts_ms`, which must be 0, for joined reports. A source may be several replicas that send
 * the same labels.
 */
struct pyro_error *settle_sources(struct report *items, size_t count, struct patience patience);

/** Returns the index of the first joined report that is not before `key`. */
size_t find_report(const struct report *items, size_t count, struct report key);
