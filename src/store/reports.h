// Counts what happens to uploads, and logs the troubles of each service now and then.
//
// Threads: any.
#pragma once

#include <pthread.h>

#include "base/log.h"
#include "base/map.h"
#include "store/stats.h"

/** What there is to say about one profile: the first case of each event. A zeroed one is ready. */
struct remarks {
    char text[STORE_EVENT_COUNT][240];
};

PRINTF_LIKE(3, 4)
void remark(struct remarks *remarks, enum store_event event, const char *format, ...);

struct reports {
    const struct log *log;

    pthread_mutex_t lock; // guards the rest
    struct store_stats counts;
    struct map logged; // the tenants, services and events that this period has had a line about
    int64_t period;
};

/** Whose upload it is, and when it came. */
struct sender {
    const char *tenant, *service;
    int64_t now_ms;
};

void reports_init(struct reports *reports, const struct log *log);
void reports_deinit(struct reports *reports);

/** Counts an event, and logs `text` unless the like was logged lately. */
void report(struct reports *reports, const struct sender *sender, enum store_event event,
            const char *text);
void report_remarks(struct reports *reports, const struct sender *sender,
                    const struct remarks *remarks);

/** Adds the counters of `more`, and logs nothing. */
void reports_add(struct reports *reports, const struct store_stats *more);

struct store_stats reports_counts(struct reports *reports);
