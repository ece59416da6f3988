#include "observe/relief.h"

#include <malloc.h>

#include "base/clock.h"

// Learning a process again costs its next samples their interpreter's frames, so busy ones stay.
static const int64_t LEAST_IDLE_NS = 2 * NS_PER_SEC;

void relief_report(struct relief *relief, enum shortage shortage)
{
    static const char *const messages[] = {
        [SHORT_OF_HEAP] = "memory is short, so idle processes are forgotten and samples may be "
                          "[lost]; raise --max-memory-mib",
        [SHORT_OF_TABLES] = "unwind tables do not fit, so some stacks are [truncated] or unnamed; "
                            "raise --max-memory-mib",
        [SHORT_OF_FILES] = "too many binaries are in use to keep them open, so some stacks are "
                           "[truncated] and unnamed; raise ulimit -Hn",
        [SHORT_OF_TALLY] = "there are too many different stacks, so some are [lost]; raise "
                           "--max-memory-mib, or lower --upload-interval",
    };
    log_at(relief->log, relief->warned >> shortage & 1 ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN, "%s",
           messages[shortage]);
    relief->warned |= 1u << shortage;
}

void relief_free_tables(struct relief *relief)
{
    struct binary_cache *binaries = &relief->tracker->binaries;
    struct table_budget *tables = binaries->tables;
    // Whatever was worked out without a page that it needed must go.
    if (atomic_exchange(&tables->has_refused, false)) {
        relief_report(relief, SHORT_OF_TABLES);
        binary_cache_trim(binaries, 0, 0);
    } else if (tables->used > tables->limit / 2 ||
               binary_cache_site_bytes(binaries) > relief->plan->sites) {
        binary_cache_trim(binaries, tables->limit / 3, relief->plan->sites / 2);
    }
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static void forget_idler_half(struct tracker *tracker, int64_t now_ns)
{
    AUTO(vec_deinit) VEC(int64_t) times = {0};
    map_each (entry, &tracker->processes)
        (void)vec_push(&times, ((const struct process *)entry->pointer)->active_ns);
    vec_sort(&times, compare_times);
    int64_t median_ns = times.len ? times.items[times.len / 2] : INT64_MAX;
    tracker_forget_idle(tracker, MIN(median_ns, now_ns - LEAST_IDLE_NS), now_ns);
    // The first sweep only marks the files that nobody maps.
    binary_cache_sweep(&tracker->binaries);
    binary_cache_sweep(&tracker->binaries);
}

void relief_free_processes(struct relief *relief, int64_t now_ns)
{
    struct binary_cache *binaries = &relief->tracker->binaries;
    bool is_tight = memory_plan_is_tight(relief->plan);
    if (is_tight || binaries->open_count > binaries->max_open / 4 * 3)
        forget_idler_half(relief->tracker, now_ns);
    if (is_tight) {
        malloc_trim(0);
        relief_report(relief, SHORT_OF_HEAP);
    }
    if (binaries->has_refused)
        relief_report(relief, SHORT_OF_FILES);
    relief->has_unopened |= binaries->has_refused;
    binaries->has_refused = false;
    if (relief->has_unopened && binaries->open_count < binaries->max_open / 2) {
        tracker_doubt_all(relief->tracker);
        relief->has_unopened = false;
    }
}
