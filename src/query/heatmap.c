#include "query/heatmap.h"

#include <string.h>

#include "query/exemplars.h"
#include "query/ids.h"
#include "query/scan.h"
#include "store/read.h"

enum {
    BYTES_PER_SLOT = 1024 // in the result, in the message and as JSON
};

static const struct span_ids NO_IDS;

/** An upload, or a span's part of one. */
struct mark {
    struct upload_share share;
    struct span_ids ids;
    int64_t slot_ms;
};

struct heat_builder {
    struct points grid; // only places times
    struct meter meter;
    struct selection selection;
    VEC(struct mark) marks;
    int64_t least, greatest;
    bool with_exemplars;
    struct arena *arena;
};

static void builder_deinit(struct heat_builder *builder)
{
    selection_deinit(&builder->selection);
    vec_deinit(&builder->marks);
}

static struct pyro_error *add_mark(struct heat_builder *builder, struct upload_share share,
                                   const struct span_ids *ids)
{
    struct mark mark = {share, *ids,
                        points_time_of(&builder->grid, share.profiles->profile.time_ms)};
    if (!vec_push(&builder->marks, mark))
        return error_no_memory();
    return meter_set(&builder->meter, METER_KEPT, builder->marks.cap * sizeof mark);
}

static struct pyro_error *mark_uploads(struct heat_builder *builder)
{
    selection_sort_by_time(&builder->selection);
    for (size_t index = 0; index < builder->selection.profiles.len;) {
        struct upload_share share = upload_share_at(&builder->selection, index);
        TRY(add_mark(builder, share, &NO_IDS));
        index += share.count;
    }
    return NULL;
}

static int compare_spans(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    return compare_uploads(a->share.profiles, b->share.profiles)
               ?: memcmp(a->ids.span, b->ids.span, sizeof a->ids.span);
}

// Leaves one mark for each span of an upload, among the marks from `first` on.
static void join_spans(struct heat_builder *builder, size_t first)
{
    if (first == builder->marks.len)
        return;
    struct mark *marks = builder->marks.items, *last = &marks[first];
    qsort(last, builder->marks.len - first, sizeof *marks, compare_spans);
    for (size_t i = first + 1; i < builder->marks.len; i++) {
        if (compare_spans(last, &marks[i]))
            *++last = marks[i];
        else
            last->share.total = add_saturating(last->share.total, marks[i].share.total);
    }
    builder->marks.len = (size_t)(last - marks) + 1;
}

static struct pyro_error *mark_spans(struct heat_builder *builder, const struct query *query)
{
    AUTO(store_reader_deinit) struct store_reader reader = {&builder->selection.view};
    AUTO(vector_deinit) struct vector vector = {0};
    selection_sort_for_reading(&builder->selection);
    vec_each (chosen, &builder->selection.profiles) {
        TRY(limits_check_time(&query->limits));
        TRY(store_reader_open(&reader, chosen->profile.bundle));
        vector.spans.len = 0;
        TRY(store_reader_spans(&reader, &chosen->profile, &vector));
        size_t first = builder->marks.len;
        vec_each (entry, &vector.spans)
            if (memcmp(entry->ids.span, NO_IDS.span, sizeof NO_IDS.span) != 0)
                TRY(add_mark(builder, (struct upload_share){chosen, 1, entry->value}, &entry->ids));
        join_spans(builder, first); // early, to save memory
    }
    join_spans(builder, 0);
    return NULL;
}

static size_t bucket_of(const struct heat_builder *builder, const struct mark *mark)
{
    if (mark->share.total == builder->greatest)
        return HEATMAP_BUCKETS - 1;
    return (size_t)((__int128)(mark->share.total - builder->least) * HEATMAP_BUCKETS /
                    (builder->greatest - builder->least));
}

static void set_floors(struct heat_builder *builder, double *floors)
{
    builder->least = INT64_MAX;
    vec_each (mark, &builder->marks) {
        builder->least = MIN(builder->least, mark->share.total);
        builder->greatest = MAX(builder->greatest, mark->share.total);
    }
    for (int i = 0; i < HEATMAP_BUCKETS; i++) {
        __int128 above = (__int128)(builder->greatest - builder->least) * i / HEATMAP_BUCKETS;
        floors[i] = (double)(builder->least + above);
    }
}

static struct pyro_error *add_exemplar(struct heat_builder *builder, const struct mark *mark,
                                       struct heat_slot *slot)
{
    struct exemplar *exemplar = &slot->exemplars[slot->exemplar_count++];
    TRY(exemplar_of(&builder->selection, mark->share, builder->arena, exemplar));
    const struct span_ids *ids = &mark->ids;
    bool has_span = memcmp(ids->span, NO_IDS.span, sizeof ids->span) != 0;
    bool has_trace = memcmp(ids->trace, NO_IDS.trace, sizeof ids->trace) != 0;
    exemplar->span_id = hex_id_text(ids->span, has_span ? sizeof ids->span : 0, builder->arena);
    exemplar->trace_id = hex_id_text(ids->trace, has_trace ? sizeof ids->trace : 0, builder->arena);
    return exemplar->span_id && exemplar->trace_id ? NULL : error_no_memory();
}

// The marks are those of one slot, the largest first.
static struct pyro_error *fill_slot(struct heat_builder *builder, const struct mark *marks,
                                    size_t count, struct heat_slot *slot)
{
    size_t most_exemplars = builder->with_exemplars ? MIN(count, HEATMAP_BUCKETS) : 0;
    size_t bytes = BYTES_PER_SLOT + most_exemplars * BYTES_PER_EXEMPLAR;
    TRY(meter_set(&builder->meter, METER_ANSWER, builder->meter.bytes[METER_ANSWER] + bytes));
    slot->time_ms = marks->slot_ms;
    slot->exemplars = arena_array(builder->arena, struct exemplar, most_exemplars);
    if (!slot->exemplars)
        return error_no_memory();
    for (const struct mark *mark = marks; mark < marks + count; mark++)
        if (!slot->counts[bucket_of(builder, mark)]++ && builder->with_exemplars)
            TRY(add_exemplar(builder, mark, slot));
    return NULL;
}

static uint32_t group_of(const struct mark *mark)
{
    return mark->share.profiles->group;
}

// The marks are those of one group, by slot.
static struct pyro_error *fill_heatmap(struct heat_builder *builder, const struct mark *marks,
                                       size_t count, struct heatmap *out)
{
    size_t slot_count = 0;
    for (size_t i = 0; i < count; i++) {
        slot_count += !i || marks[i].slot_ms != marks[i - 1].slot_ms;
        out->total = add_saturating(out->total, marks[i].share.total);
    }
    out->slots = arena_array(builder->arena, struct heat_slot, slot_count);
    if (!out->slots)
        return error_no_memory();
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && marks[end].slot_ms == marks[first].slot_ms)
            end++;
        TRY(fill_slot(builder, marks + first, end - first, &out->slots[out->slot_count++]));
    }
    return label_groups_copy(&builder->selection.groups, group_of(marks), builder->arena,
                             &out->labels);
}

static int compare_marks(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    return COMPARE(group_of(a), group_of(b))
               ?: COMPARE(a->slot_ms, b->slot_ms)
               ?: COMPARE(b->share.total, a->share.total)
               ?: compare_spans(a, b);
}

static int compare_heatmaps(const void *left, const void *right)
{
    const struct heatmap *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: series_labels_compare(a->labels, b->labels);
}

static struct pyro_error *fill_heatmaps(struct heat_builder *builder, struct heatmap_list *out)
{
    uint32_t group_count = intern_count(&builder->selection.groups.packed);
    *out = (struct heatmap_list){arena_array(builder->arena, struct heatmap, group_count)};
    if (!out->items)
        return error_no_memory();
    set_floors(builder, out->floors);
    vec_sort(&builder->marks, compare_marks);
    const struct mark *marks = builder->marks.items;
    for (size_t first = 0, end = 0; first < builder->marks.len; first = end) {
        while (end < builder->marks.len && group_of(&marks[end]) == group_of(&marks[first]))
            end++;
        TRY(fill_heatmap(builder, marks + first, end - first, &out->items[out->len++]));
    }
    qsort(out->items, out->len, sizeof *out->items, compare_heatmaps);
    return NULL;
}

struct pyro_error *query_heatmaps(struct store *store, const struct query *query,
                                  const struct timeline_options *options, bool of_spans,
                                  struct arena *arena, struct heatmap_list *out)
{
    TRY(query_check(query, true));
    struct query span;
    TRY(query_of_points(query, options->step_ms, &span));
    span.end_ms = query->end_ms;
    AUTO(builder_deinit)
    struct heat_builder builder = {
        .grid = {query->start_ms, options->step_ms},
        .meter = {&query->limits},
        .selection.groups = {options->group_by, options->group_by_count},
        .selection.series.keeps_all = options->with_exemplars,
        .with_exemplars = options->with_exemplars,
        .arena = arena,
    };
    TRY(selection_read(&builder.selection, store, &span, &builder.meter));
    TRY(of_spans ? mark_spans(&builder, query) : mark_uploads(&builder));
    TRY(fill_heatmaps(&builder, out));
    if (options->limit > 0)
        out->len = MIN(out->len, (uint64_t)options->limit);
    return NULL;
}
