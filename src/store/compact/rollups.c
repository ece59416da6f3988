#include "store/compact/rollups.h"

#include <string.h>

#include "base/prefault.h"
#include "store/limits.h"
#include "store/packed_tree.h"

enum {
    MOST_LABELS = 3,
    MOST_VALUES = 32,     // of a label that gets roll-ups
    FEWEST_PROFILES = 16, // in a roll-up
    SAVING_OF_ALL = 4,    // how many times smaller it must be than its profiles
    SAVING_OF_LABEL = 8,

    // Reading a few hundred profiles takes a millisecond, so they need no finer roll-ups.
    FEWEST_FOR_MINUTES = 256,
    FEWEST_FOR_LABEL = 256,

    SUMMARY_NODES = 24 * 1024 // three times a usual flame graph's
};
#define MINUTES_MS (5 * MS_PER_MINUTE)

struct rollup_group {
    uint32_t group;
    bool is_weighted;
    bool *has_series; // from the type's first; NULL for all

    // What it has so far, which becomes the whole block's.
    struct rollup whole;
    uint64_t profile_bytes;
    struct buf hours; // packed vectors, each after its length
};

void rollups_deinit(struct rollups *rollups)
{
    vec_each (group, &rollups->groups) {
        free(group->has_series);
        buf_deinit(&group->hours);
    }
    vec_deinit(&rollups->groups);
    free(rollups->sums);
    vector_deinit(&rollups->scratch);
    buf_deinit(&rollups->packed);
}

// Returns how many of the type's profiles have a label. Marks their series, if it is given room.
static uint64_t count_profiles(const struct rollups *rollups, uint32_t pair_id, bool *has_series)
{
    const struct label_pair *pair = &rollups->labels->pairs[pair_id];
    uint64_t profiles = 0;
    for (uint32_t i = 0; i < pair->count; i++) {
        uint32_t place = pair->series[i] - rollups->type->first_series;
        if (place >= rollups->type->series_count)
            continue;
        profiles += rollups->file->index->series.items[pair->series[i]].row_count;
        if (has_series)
            has_series[place] = true;
    }
    return profiles;
}

static bool has_group(const struct rollups *rollups, const bool *has_series, bool is_weighted)
{
    size_t count = rollups->type->series_count;
    vec_each (group, &rollups->groups)
        if (group->is_weighted == is_weighted &&
            (group->has_series ? !memcmp(group->has_series, has_series, count)
                               : !memchr(has_series, false, count)))
            return true;
    return false;
}

// Labels often go together, as a pod's name and its address do. One of them then serves both.
static struct pyro_error *add_group(struct rollups *rollups, uint32_t pair, bool is_weighted)
{
    AUTO_FREE bool *has_series = calloc(rollups->type->series_count, sizeof *has_series);
    if (!has_series || !vec_reserve(&rollups->groups, 1))
        return error_no_memory();
    if (count_profiles(rollups, pair, has_series) >= FEWEST_FOR_LABEL &&
        !has_group(rollups, has_series, is_weighted))
        rollups->groups.items[rollups->groups.len++] =
            (struct rollup_group){pair + 1, is_weighted, TAKE(has_series)};
    return NULL;
}

// Those with the fewest values go first, as their roll-ups save the most.
static struct pyro_error *add_labels(struct rollups *rollups, bool is_weighted)
{
    const struct label_index *labels = rollups->labels;
    size_t chosen = 0;
    for (uint32_t values = 1; values <= MOST_VALUES; values++) {
        for (uint32_t first = 0, end; first < labels->pair_count && chosen < MOST_LABELS;
             first = end) {
            end = label_index_end_of_name(labels, first);
            size_t before = rollups->groups.len;
            for (uint32_t pair = first; end - first == values && pair < end; pair++)
                TRY(add_group(rollups, pair, is_weighted));
            chosen += rollups->groups.len > before;
        }
    }
    return NULL;
}

struct pyro_error *rollups_begin(struct rollups *rollups, bool with_weighted)
{
    if (!(rollups->sums = calloc_prefaulted(rollups->calls->stack_count, sizeof *rollups->sums)))
        return error_no_memory();
    for (int is_weighted = 0; is_weighted <= with_weighted; is_weighted++) {
        if (!vec_push(&rollups->groups, (struct rollup_group){GROUP_OF_ALL, is_weighted}))
            return error_no_memory();
        TRY(add_labels(rollups, is_weighted));
    }
    return NULL;
}

static void extend(struct rollup *rollup, const struct rollup *by)
{
    struct stored_profile *sum = &rollup->sum;
    sum->time_ms = sum->count ? MIN(sum->time_ms, by->sum.time_ms) : by->sum.time_ms;
    rollup->last_ms = MAX(rollup->last_ms, by->last_ms);
    sum->total = add_saturating(sum->total, by->sum.total);
    sum->count += by->sum.count;
}

// Takes the sums into `packed`, and writes them if that pays.
static struct pyro_error *close_rollup(struct rollups *rollups, const struct rollup_group *group,
                                       struct rollup rollup, uint64_t profile_bytes,
                                       uint64_t saving)
{
    struct buf *packed = &rollups->packed;
    packed->len = 0;
    vector_pack_sums(rollups->sums, rollups->calls->stack_count, &rollups->scratch, packed);
    TRY(buf_error(packed));
    if (rollup.sum.count < FEWEST_PROFILES || rollup.sum.total == INT64_MAX ||
        packed->len * saving > profile_bytes)
        return NULL;
    rollup.group = group->group;
    rollup.is_weighted = group->is_weighted;
    TRY(block_file_add_vector(rollups->file, packed->data, packed->len, &rollup.sum));
    return vec_push(&rollups->type->rollups, rollup) ? NULL : error_no_memory();
}

struct span {
    const struct gathered_row *rows;
    size_t count;
    const struct buf *vectors;
    int64_t from_ms, until_ms;
};

// Describes the group's rows in a span, and adds them to the sums if `adds` is set.
static struct pyro_error *sum_up(struct rollups *rollups, const struct rollup_group *group,
                                 struct span span, bool adds, struct rollup *out, uint64_t *bytes)
{
    *out = (struct rollup){0};
    *bytes = 0;
    for (const struct gathered_row *row = span.rows; row < span.rows + span.count; row++) {
        struct rollup one = {row->profile, row->profile.time_ms};
        if (one.last_ms < span.from_ms || one.last_ms >= span.until_ms ||
            (group->has_series && !group->has_series[row->series - rollups->type->first_series]))
            continue;
        int64_t weight = group->is_weighted ? one.sum.weight_ms : 1;
        one.sum.total = times_saturating(weight, (uint64_t)one.sum.total);
        extend(out, &one);
        *bytes += one.sum.len;
        if (adds)
            TRY(vector_add(reader_of(span.vectors->data + one.sum.at, one.sum.len), weight,
                           rollups->sums, rollups->calls->stack_count));
    }
    return NULL;
}

static uint64_t saving_for(const struct rollup_group *group)
{
    return group->has_series ? SAVING_OF_LABEL : SAVING_OF_ALL;
}

static struct pyro_error *add_minutes(struct rollups *rollups, const struct rollup_group *group,
                                      struct span hour, uint32_t count_in_hour)
{
    for (int64_t from_ms = hour.from_ms; from_ms < hour.until_ms; from_ms += MINUTES_MS) {
        struct span span = {hour.rows, hour.count, hour.vectors, from_ms, from_ms + MINUTES_MS};
        struct rollup rollup;
        uint64_t bytes;
        TRY(sum_up(rollups, group, span, false, &rollup, &bytes));
        if (rollup.sum.count < FEWEST_FOR_MINUTES || rollup.sum.count == count_in_hour)
            continue;
        TRY(sum_up(rollups, group, span, true, &rollup, &bytes));
        TRY(close_rollup(rollups, group, rollup, bytes, SAVING_OF_ALL));
    }
    return NULL;
}

static struct pyro_error *add_hour(struct rollups *rollups, struct rollup_group *group,
                                   struct span hour)
{
    struct rollup rollup;
    uint64_t bytes;
    TRY(sum_up(rollups, group, hour, true, &rollup, &bytes));
    if (!rollup.sum.count)
        return NULL;
    TRY(close_rollup(rollups, group, rollup, bytes, saving_for(group)));
    extend(&group->whole, &rollup);
    group->profile_bytes += bytes;
    buf_uleb(&group->hours, rollups->packed.len);
    buf_append(&group->hours, rollups->packed.data, rollups->packed.len);
    TRY(buf_error(&group->hours));
    return group->has_series ? NULL : add_minutes(rollups, group, hour, rollup.sum.count);
}

struct pyro_error *rollups_add_hour(struct rollups *rollups, const struct gathered_row *rows,
                                    size_t count, const struct buf *vectors)
{
    int64_t from_ms = rows->profile.time_ms / MS_PER_HOUR * MS_PER_HOUR;
    vec_each (group, &rollups->groups)
        TRY(add_hour(rollups, group,
                     (struct span){rows, count, vectors, from_ms, from_ms + MS_PER_HOUR}));
    return NULL;
}

static struct pyro_error *add_summary(struct rollups *rollups)
{
    rollups->packed.len = 0;
    TRY(packed_tree_write(rollups->calls, rollups->sums, SUMMARY_NODES, &rollups->packed));
    return block_file_add(rollups->file, RECORD_SUMMARY, &rollups->packed, &rollups->type->summary);
}

static bool has_whole(const struct rollups *rollups, const struct rollup_group *group)
{
    vec_each (rollup, &rollups->type->rollups)
        if (rollup->group == group->group && rollup->is_weighted == group->is_weighted &&
            rollup->sum.count == group->whole.sum.count)
            return true;
    return false;
}

static struct pyro_error *add_whole(struct rollups *rollups, const struct rollup_group *group)
{
    const struct stored_profile *sum = &group->whole.sum;
    if (sum->count < FEWEST_PROFILES || sum->total == INT64_MAX)
        return NULL;
    for (struct reader hours = reader_of(group->hours.data, group->hours.len); reader_left(&hours);)
        TRY(vector_add(read_sub(&hours, read_uleb(&hours)), 1, rollups->sums,
                       rollups->calls->stack_count));
    // A summary repays its room only beside a far larger tree.
    bool is_first = group == rollups->groups.items;
    if (is_first && rollups->calls->count > 2 * (size_t)SUMMARY_NODES)
        TRY(add_summary(rollups));
    uint64_t saving = is_first && rollups->type->summary.len ? 0 : saving_for(group);
    bool is_kept_already = has_whole(rollups, group);
    return close_rollup(rollups, group, group->whole, is_kept_already ? 0 : group->profile_bytes,
                        is_kept_already ? 1 : saving);
}

static int compare_rollups(const void *left, const void *right)
{
    const struct rollup *a = left, *b = right;
    return COMPARE(b->sum.count, a->sum.count)
               ?: COMPARE(a->group, b->group)
               ?: COMPARE(a->is_weighted, b->is_weighted)
               ?: COMPARE(a->last_ms, b->last_ms);
}

struct pyro_error *rollups_finish(struct rollups *rollups)
{
    vec_each (group, &rollups->groups)
        TRY(add_whole(rollups, group));
    vec_sort(&rollups->type->rollups, compare_rollups);
    return block_file_end_page(rollups->file);
}
