#include "store/compact/timing.h"

#include "base/clock.h"
#include "store/cadence.h"
#include "store/limits.h"

struct pyro_error *rows_weigh(struct gathered_row *rows, size_t count)
{
    AUTO_FREE struct report *reports = calloc(count + 1, sizeof *reports);
    if (!reports)
        return error_no_memory();
    for (size_t i = 0; i < count; i++) {
        const struct stored_profile *profile = &rows[i].profile;
        reports[i] = (struct report){profile->time_ms, profile->source,
                                     stated_interval_ms(profile->duration_ns)};
    }
    size_t len = join_reports(reports, count);
    TRY(settle_sources(reports, len, (struct patience){0}));
    for (size_t i = 0; i < count; i++) {
        struct report key = {rows[i].profile.time_ms, rows[i].profile.source};
        rows[i].profile.weight_ms = reports[find_report(reports, len, key)].lasts_ms;
    }
    return NULL;
}

static int compare_uploads(const void *left, const void *right)
{
    const struct stored_profile *a = left, *b = right;
    return COMPARE(a->source, b->source) ?: COMPARE(a->time_ms, b->time_ms);
}

// The sum over the count is to be the source's mean. Replicas that share a source speak at once, so
// there the count is that of one of them.
static void thin_slot(struct gathered_row *rows, size_t count, int64_t slot_ms)
{
    int64_t first_ms = rows->profile.time_ms, until_ms = first_ms, spoken_ms = 0, uploads = 0;
    for (size_t i = 0; i < count; i++) {
        const struct stored_profile *profile = &rows[i].profile;
        if (i && profile->time_ms == rows[i - 1].profile.time_ms)
            continue;
        until_ms = MAX(until_ms, profile->time_ms + profile->weight_ms);
        spoken_ms += profile->weight_ms;
        uploads += profile->count;
    }
    spoken_ms = MAX(spoken_ms, 1);
    int64_t covered_ms = MIN(until_ms - first_ms, spoken_ms);
    for (size_t i = 0; i < count; i++) {
        struct stored_profile *profile = &rows[i].profile;
        profile->time_ms = first_ms;
        profile->duration_ns = MIN(covered_ms, slot_ms) * NS_PER_MS;
        profile->count = (uint32_t)MAX((uploads * covered_ms + spoken_ms / 2) / spoken_ms, 1);
    }
}

void rows_thin(struct gathered_row *rows, size_t count, bool is_in_use)
{
    int64_t slot_ms = is_in_use ? REPORT_LONGEST_MS : MS_PER_HOUR;
    qsort(rows, count, sizeof *rows, compare_uploads);
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct stored_profile *start = &rows[first].profile;
        while (end < count && rows[end].profile.source == start->source &&
               rows[end].profile.time_ms / slot_ms == start->time_ms / slot_ms)
            end++;
        thin_slot(rows + first, end - first, slot_ms);
    }
}
