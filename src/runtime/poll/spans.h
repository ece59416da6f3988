// For which threads, and when, the poller accounts. Threads: any.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "base/map.h"

/** Zero it, and initialise the lock. */
struct spans {
    pthread_mutex_t lock;
    struct map by_tid;
    int64_t pruned_at_ns;
};

void spans_deinit(struct spans *spans);

/** Begins or ends a thread's span. Calls for one thread take turns, and their times rise. */
void spans_set(struct spans *spans, pid_t pid, pid_t tid, bool is_covered, int64_t now_ns);

/** Spans that ended more than a minute ago are forgotten. */
bool spans_have(struct spans *spans, pid_t pid, pid_t tid, int64_t time_ns);
