#include "store/block/scan.h"

#include <string.h>

#include "store/block/rollup_plan.h"
#include "store/internal.h"

struct scanner {
    struct store_view *view;
    const struct store_scan *scan;
    const struct block_index *index;
    uint32_t bundle;
    bool *is_refused;
    struct scanned_series *series;
    label_list labels;

    // Of the type in hand. Its rows are read only if they are needed.
    const struct block_type *type;
    struct record_buffer buffer;
    struct reader rows;
    bool has_rows;
    struct rollup_plan plan;
};

static void scanner_deinit(struct scanner *scanner)
{
    free(scanner->is_refused);
    free(scanner->series);
    vec_deinit(&scanner->labels);
    record_buffer_deinit(&scanner->buffer);
    rollup_plan_deinit(&scanner->plan);
}

struct pyro_error *block_index_of(struct store *store, const struct catalog_bundle *row,
                                  struct block_index **out)
{
    if ((*out = cache_get(&store->cache, CACHED_INDEX(row->id))))
        return NULL;
    struct place place = place_of_index(row);
    AUTO(record_buffer_deinit) struct record_buffer buffer = {0};
    AUTO(cached_release) struct block_index *index = block_index_create();
    if (!index)
        return error_no_memory();
    struct reader payload = {0};
    TRY(record_read(store->blobs, place, RECORD_INDEX, &buffer, &payload));
    TRY(block_index_decode(index, place.file, payload));
    cache_put(&store->cache, CACHED_INDEX(row->id), index, block_index_bytes(index));
    *out = TAKE(index);
    return NULL;
}

// If the rows are damaged, the reader that it gives has failed.
static struct pyro_error *rows_of(struct scanner *scanner, const struct block_series *series,
                                  struct reader *out)
{
    if (!scanner->has_rows) {
        struct place place = scanner->type->rows;
        struct pyro_error *error = record_read(scanner->view->store->blobs, place, RECORD_ROWS,
                                               &scanner->buffer, &scanner->rows);
        TRY(store_view_absorb(scanner->view, place.file, error, &scanner->rows.failed));
        scanner->has_rows = true;
    }
    *out = scanner->rows;
    reader_seek(out, series->rows_at);
    return NULL;
}

static struct pyro_error *is_in_range(struct scanner *scanner, const struct block_series *series,
                                      bool *out)
{
    const struct store_scan *scan = scanner->scan;
    *out = series->last_ms >= scan->start_ms && series->first_ms <= scan->end_ms;
    if (!*out || series->first_ms >= scan->start_ms || series->last_ms <= scan->end_ms)
        return NULL;
    struct reader rows;
    TRY(rows_of(scanner, series, &rows));
    struct stored_profile row = {0};
    do
        row_read(&rows, &row);
    while (!rows.failed && row.time_ms < scan->start_ms);
    *out = !rows.failed && row.time_ms <= scan->end_ms;
    return NULL;
}

static struct pyro_error *offer_series(struct scanner *scanner, uint32_t id)
{
    const struct store_scan *scan = scanner->scan;
    const struct block_series *series = &scanner->index->series.items[id];
    struct scanned_series *scanned = &scanner->series[id];
    scanned->is_in_range = series->last_ms >= scan->start_ms && series->first_ms <= scan->end_ms;
    if (scanner->is_refused[id])
        return NULL;
    TRY(is_in_range(scanner, series, &scanned->is_in_range));
    if (!scanned->is_in_range)
        return NULL;
    TRY(label_index_get(&scanner->index->labels, id, &scanner->labels));
    return scan->on_series(scan->context, label_list_view(&scanner->labels), &scanned->tag);
}

static struct pyro_error *pass_rows(struct scanner *scanner, uint32_t id)
{
    const struct store_scan *scan = scanner->scan;
    const struct block_series *series = &scanner->index->series.items[id];
    const struct scanned_series *scanned = &scanner->series[id];
    const struct taken_rollup *taken = scanner->plan.taken.items + scanned->first_taken;
    size_t left = scanned->taken_count;
    bool wants_all = scan->rollups == ROLLUPS_WEIGHTED;
    if (!wants_all && left && taken->rollup->sum.time_ms <= series->first_ms &&
        taken->rollup->last_ms >= series->last_ms)
        return NULL;
    struct reader rows;
    TRY(rows_of(scanner, series, &rows));
    struct stored_profile row = {.bundle = scanner->bundle};
    for (uint32_t i = 0; i < series->row_count; i++) {
        row_read(&rows, &row);
        if (rows.failed || row.time_ms > scan->end_ms)
            break;
        for (; left && taken->rollup->last_ms < row.time_ms; left--)
            taken++;
        bool is_taken = left && taken->rollup->sum.time_ms <= row.time_ms;
        row.kind = is_taken ? STORED_IN_ROLLUP : STORED_PROFILE;
        if (row.time_ms >= scan->start_ms && (wants_all || !is_taken))
            TRY(scan->on_profile(scan->context, &row, scanned->tag));
    }
    return NULL;
}

static struct pyro_error *pass_rollups(struct scanner *scanner)
{
    const struct block_type *type = scanner->type;
    vec_each (taken, &scanner->plan.taken) {
        struct stored_profile sum = taken->rollup->sum;
        sum.bundle = scanner->bundle;
        sum.kind = taken->rollup == type->rollups.items && type->summary.len ? STORED_WHOLE
                                                                             : STORED_ROLLUP;
        sum.source = (uint32_t)(type - scanner->index->types.items);
        TRY(scanner->scan->on_profile(scanner->scan->context, &sum, taken->tag));
    }
    return NULL;
}

static struct pyro_error *scan_type(struct scanner *scanner, const struct block_type *type)
{
    scanner->type = type;
    scanner->has_rows = false;
    uint32_t end = type->first_series + type->series_count;
    for (uint32_t id = type->first_series; id < end; id++)
        TRY(offer_series(scanner, id));
    if (!scanner->scan->on_profile)
        return NULL;
    TRY(rollup_plan_make(&scanner->plan, scanner->index, type, scanner->scan, scanner->series));
    for (uint32_t id = type->first_series; id < end; id++)
        if (scanner->series[id].tag.is_wanted)
            TRY(pass_rows(scanner, id));
    // A weighted roll-up means nothing without its rows.
    bool lacks_rows = scanner->has_rows && scanner->rows.failed;
    return lacks_rows && scanner->scan->rollups == ROLLUPS_WEIGHTED ? NULL : pass_rollups(scanner);
}

struct pyro_error *block_scan(struct store_view *view, uint32_t number,
                              const struct store_scan *scan)
{
    struct bundle *bundle = &view->bundles.items[number];
    TRY(store_view_absorb(view, FILE_OF_BLOCK(bundle->row.id),
                          block_index_of(view->store, &bundle->row, &bundle->index), &(bool){0}));
    const struct block_index *index = bundle->index;
    if (!index)
        return NULL;
    AUTO(scanner_deinit)
    struct scanner scanner = {view,
                              scan,
                              index,
                              number,
                              calloc(index->series.len + 1, sizeof(bool)),
                              calloc(index->series.len + 1, sizeof(struct scanned_series))};
    if (!scanner.is_refused || !scanner.series)
        return error_no_memory();
    TRY(label_index_filter(&index->labels, &scan->filter, scanner.is_refused));
    vec_each (type, &index->types)
        if (!scan->type || !strcmp(type->id, scan->type))
            TRY(scan_type(&scanner, type));
    return NULL;
}
