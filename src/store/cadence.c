#include "store/cadence.h"

#include <stdlib.h>

#include "base/clock.h"

enum {
    SHORTEST_STATED_MS = 1000, // less is the time that a snapshot took, not an interval
    SLACK_MS = 1000,           // SDKs state their times in whole seconds
    LONE_MS = 15 * 1000, // the commonest interval, for an upload that gives no hint of its own

    // Of replicas that state no duration.
    MOST_REPLICAS = 128,
    LONGEST_ROUND_MS = 65 * 1000, // no stock SDK waits over a minute
    FEWEST_GAPS = 5               // that can show a pattern
};

struct run {
    struct report *items;
    size_t len;
};

uint32_t stated_interval_ms(int64_t duration_ns)
{
    int64_t stated_ms = MIN(duration_ns / NS_PER_MS, REPORT_LONGEST_MS);
    return stated_ms < SHORTEST_STATED_MS ? 0 : (uint32_t)stated_ms;
}

// Returns the time from a report to the next, or 0 if there is none soon enough.
static uint32_t gap_after(struct run run, size_t index)
{
    if (index >= run.len - 1)
        return 0;
    int64_t gap = run.items[index + 1].time_ms - run.items[index].time_ms;
    return gap <= REPORT_LONGEST_MS ? (uint32_t)gap : 0;
}

// Returns the longest of some gaps less the shortest, or 0 if jitter would explain that.
static uint32_t unevenness(struct run run, size_t first, size_t count)
{
    uint32_t least = UINT32_MAX, most = 0;
    for (size_t i = first; i < first + count; i++) {
        least = MIN(least, gap_after(run, i));
        most = MAX(most, gap_after(run, i));
    }
    return most > least + least / 4 ? most - least : 0;
}

// Returns the most by which some gaps differ from those `lag` later, or else more than `bound`.
static int64_t mismatch(struct run run, size_t first, size_t gaps, size_t lag, int64_t bound)
{
    int64_t worst = 0;
    for (size_t i = first; i + lag < first + gaps && worst <= bound; i++)
        worst = MAX(worst, llabs((int64_t)gap_after(run, i) - gap_after(run, i + lag)));
    return worst;
}

// Replicas that take turns leave uneven gaps which repeat. Returns the length of a round, or 0.
static uint32_t round_from(struct run run, size_t first, size_t gaps, size_t lag)
{
    int64_t span = run.items[first + lag].time_ms - run.items[first].time_ms;
    if (span > LONGEST_ROUND_MS)
        return 0;
    int64_t jitter = mismatch(run, first, gaps, lag, span / 100);
    if (jitter > span / 100 || 8 * jitter >= unevenness(run, first, gaps))
        return 0;
    // Several rounds repeat too, and may have passed where one did not.
    size_t replicas = 2;
    while (lag % replicas || mismatch(run, first, gaps, replicas, 4 * jitter) > 4 * jitter)
        replicas++;
    return (uint32_t)(span / (int64_t)(lag / replicas));
}

// Returns where `gaps` gaps start if they are to have `before` of them before a report.
static size_t window_at(struct run run, size_t index, size_t before, size_t gaps)
{
    return MIN(index - MIN(index, before), run.len - 1 - gaps);
}

// Looks both ways, as the pattern changes whenever a replica comes or goes.
static uint32_t round_near(struct run run, size_t index, size_t lag)
{
    size_t gaps = MAX(2 * lag, FEWEST_GAPS);
    if (gaps >= run.len)
        return 0;
    return round_from(run, window_at(run, index, 0, gaps), gaps, lag)
               ?: round_from(run, window_at(run, index, gaps, gaps), gaps, lag);
}

// `lag` holds the one that fitted last, which spares most searches.
static uint32_t find_round(struct run run, size_t index, size_t *lag)
{
    if (run.len <= FEWEST_GAPS ||
        !unevenness(run, window_at(run, index, FEWEST_GAPS / 2, FEWEST_GAPS), FEWEST_GAPS))
        return 0;
    uint32_t round = *lag ? round_near(run, index, *lag) : 0;
    for (size_t count = 2; !round && count <= MIN(MOST_REPLICAS, run.len / 2); count++)
        if ((round = round_near(run, index, count)))
            *lag = count;
    return round;
}

static int64_t distance(const struct report *report, int64_t time_ms)
{
    return llabs(report->time_ms - time_ms);
}

// Returns the report nearest to a time, or NULL if none is within the slack.
static struct report *report_near(struct run run, int64_t time_ms)
{
    if (!run.len)
        return NULL;
    size_t low = 0, high = run.len - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (run.items[middle].time_ms < time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    struct report *near = &run.items[low];
    if (low && distance(near - 1, time_ms) < distance(near, time_ms))
        near--;
    return distance(near, time_ms) < SLACK_MS ? near : NULL;
}

static void end_at(struct report *report, const struct report *successor)
{
    report->lasts_ms = (uint32_t)MIN(successor->time_ms - report->time_ms, REPORT_LONGEST_MS);
}

// A duration is the time until the process's next upload or, from SDKs that stamp a snapshot when
// they take it, since its last. The two differ when a process stops in mid-interval.
static void join_by_intervals(struct run run)
{
    for (size_t i = 0; i < run.len; i++) {
        struct report *report = &run.items[i];
        if (!report->interval_ms)
            continue;
        const struct report *next = report_near((struct run){report + 1, run.len - i - 1},
                                                report->time_ms + report->interval_ms);
        if (next)
            end_at(report, next);
        struct report *last =
            report_near((struct run){run.items, i}, report->time_ms - report->interval_ms);
        if (last && !last->lasts_ms && last->interval_ms > report->time_ms - last->time_ms)
            end_at(last, report);
    }
}

// Returns the source's interval around a report, or 0. A gap that is much longer than those beside
// it is an absence. One with none beside it counts only for want of a stated duration.
static uint32_t interval_by_gaps(struct run run, size_t index)
{
    bool is_stated = run.items[index].interval_ms;
    uint32_t own = gap_after(run, index), before = gap_after(run, index - 1);
    if (!own) {
        uint32_t earlier = before ? gap_after(run, index - 2) : 0;
        return earlier ? MIN(before, earlier) : is_stated ? 0 : before;
    }
    uint32_t usual = MAX(before, gap_after(run, index + 1));
    if (!usual)
        return is_stated ? 0 : own;
    return own > usual + usual / 2 ? usual : own;
}

// A report without an interval, such as a flush, is no further replica. It takes over from the one
// before it. Returns the time that this had left.
static uint32_t take_over(struct run run, size_t index)
{
    uint32_t gap = gap_after(run, index - 1);
    if (!gap || run.items[index - 1].lasts_ms <= gap)
        return 0;
    uint32_t left = run.items[index - 1].lasts_ms - gap;
    run.items[index - 1].lasts_ms = gap;
    return left;
}

static struct pyro_error *settle_source(struct report *items, size_t count,
                                        struct patience patience)
{
    struct run run = {items, count};
    size_t lag = 0;
    for (size_t i = 0; i < count; i++) {
        if (patience.check && i % 64 == 0)
            TRY(patience.check(patience.context));
        items[i].interval_ms = items[i].interval_ms ?: find_round(run, i, &lag);
    }
    join_by_intervals(run);
    for (size_t i = 0; i < count; i++) {
        if (items[i].lasts_ms)
            continue;
        uint32_t least = items[i].interval_ms ?: take_over(run, i);
        items[i].lasts_ms = MAX(least, interval_by_gaps(run, i)) ?: LONE_MS;
    }
    return NULL;
}

struct pyro_error *settle_sources(struct report *items, size_t count, struct patience patience)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && items[end].source == items[first].source)
            end++;
        TRY(settle_source(items + first, end - first, patience));
    }
    return NULL;
}

static int compare_reports(const void *left, const void *right)
{
    const struct report *a = left, *b = right;
    return COMPARE(a->source, b->source) ?: COMPARE(a->time_ms, b->time_ms);
}

size_t join_reports(struct report *items, size_t count)
{
    if (count)
        qsort(items, count, sizeof *items, compare_reports);
    size_t len = 0;
    for (size_t i = 0; i < count; i++) {
        if (len && !compare_reports(&items[len - 1], &items[i]))
            items[len - 1].interval_ms = MAX(items[len - 1].interval_ms, items[i].interval_ms);
        else
            items[len++] = items[i];
    }
    return len;
}

size_t find_report(const struct report *items, size_t count, struct report key)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_reports(&items[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
