// Vectors lie by type, hour, series and time, so that one series and one hour are both close
// together.
#include "store/compact/block_writer.h"

#include <string.h>

#include "store/compact/rollups.h"
#include "store/compact/timing.h"
#include "store/compact/twins.h"
#include "store/internal.h"
#include "store/limits.h"

struct block_writer {
    struct gathering *gathering;
    struct block_file file;
    struct call_table calls;
    struct label_index labels;
    struct buf encoded_labels, record, hour;
    struct vector vector;
};

static void writer_deinit(struct block_writer *writer)
{
    block_file_deinit(&writer->file);
    call_table_deinit(&writer->calls);
    buf_deinit(&writer->encoded_labels);
    buf_deinit(&writer->record);
    buf_deinit(&writer->hour);
    vector_deinit(&writer->vector);
}

static struct pyro_error *list_build_ids(const struct pyro_profile *symbols,
                                         struct block_index *index)
{
    AUTO(map_deinit) struct map seen = {0};
    for (uint32_t id = 0; id < intern_count(&symbols->locations); id++) {
        uint32_t build_id = location_awaits_build_id(symbols, id);
        if (!build_id || map_find(&seen, build_id))
            continue;
        const char *copy = arena_strdup(&index->arena, profile_string(symbols, build_id));
        if (!copy || !map_put(&seen, build_id) || !vec_push(&index->build_ids, copy))
            return error_no_memory();
    }
    return NULL;
}

static struct pyro_error *write_stacks(struct block_writer *writer)
{
    struct dictionary *dictionary = &writer->gathering->dictionary;
    struct block_index *index = writer->file.index;
    trie_seal(&dictionary->stacks);
    vec_deinit(&writer->gathering->stack_of_node);
    index->stack_count = (uint32_t)dictionary_stack_count(dictionary);
    TRY(list_build_ids(dictionary->symbols, index));
    dictionary_encode(dictionary, &writer->record);
    TRY(block_file_add(&writer->file, RECORD_LINES, &writer->record, &index->lines));
    buf_deinit(&writer->record);
    TRY(call_table_build(&writer->calls, dictionary, NULL, (struct frame_renamer){0}));
    dictionary_deinit(dictionary);
    call_table_encode(&writer->calls, &writer->record);
    TRY(block_file_add(&writer->file, RECORD_CALLS, &writer->record, &index->calls));
    buf_deinit(&writer->record);
    return NULL;
}

struct used_series {
    const char *type;
    struct reader labels;
    uint32_t gathered_id;
};

static int compare_series(const void *left, const void *right)
{
    const struct used_series *a = left, *b = right;
    return strcmp(a->type, b->type) ?: COMPARE(a->gathered_id, b->gathered_id);
}

static const char *type_in(struct reader labels)
{
    while (reader_left(&labels)) {
        bool is_type = !strcmp(read_cstr(&labels), LABEL_PROFILE_TYPE);
        const char *value = read_cstr(&labels);
        if (is_type)
            return value;
    }
    return "";
}

// Numbers the series that have rows, by type, and makes the index's types and labels.
static struct pyro_error *order_series(struct block_writer *writer)
{
    struct gathering *gathering = writer->gathering;
    struct block_index *index = writer->file.index;
    uint32_t known = intern_count(&gathering->series), count = 0;
    AUTO(arena_deinit) struct arena scratch = {0};
    uint32_t *ids = arena_array(&scratch, uint32_t, known);
    struct used_series *used = arena_array(&scratch, struct used_series, known);
    struct reader *labels = arena_array(&scratch, struct reader, known);
    if (!ids || !used || !labels)
        return error_no_memory();
    vec_each (row, &gathering->rows) {
        if (ids[row->series]++)
            continue;
        struct reader packed = reader_of(intern_data(&gathering->series, row->series),
                                         intern_len(&gathering->series, row->series));
        used[count++] = (struct used_series){type_in(packed), packed, row->series};
    }
    qsort(used, count, sizeof *used, compare_series);
    for (uint32_t id = 0; id < count; id++) {
        bool is_new_type = !id || strcmp(used[id].type, used[id - 1].type) != 0;
        if ((is_new_type && !vec_push(&index->types, (struct block_type){used[id].type, id})) ||
            !vec_push(&index->series,
                      (struct block_series){.row_count = ids[used[id].gathered_id]}))
            return error_no_memory();
        index->types.items[index->types.len - 1].series_count++;
        ids[used[id].gathered_id] = id;
        labels[id] = used[id].labels;
    }
    vec_each (row, &gathering->rows)
        row->series = ids[row->series];
    TRY(label_index_encode(labels, count, &writer->encoded_labels));
    struct reader encoded = reader_of(writer->encoded_labels.data, writer->encoded_labels.len);
    return label_index_decode(&writer->labels, &encoded, &index->arena);
}

static int compare_in_series(const void *left, const void *right)
{
    const struct gathered_row *a = left, *b = right;
    return COMPARE(a->series, b->series)
               ?: COMPARE(a->profile.time_ms, b->profile.time_ms)
               ?: COMPARE(a->profile.source, b->profile.source);
}

static int64_t hour_of(const struct gathered_row *row)
{
    return row->profile.time_ms / MS_PER_HOUR;
}

static int compare_in_file(const void *left, const void *right)
{
    return COMPARE(hour_of(left), hour_of(right)) ?: compare_in_series(left, right);
}

static struct pyro_error *copy_vector(struct block_writer *writer, const struct gathered_row *row)
{
    struct input *input = &writer->gathering->inputs[row->profile.bundle];
    struct reader packed;
    TRY(store_reader_vector(&input->reader, &row->profile, &packed));
    if (!packed.failed)
        return vector_translate(packed, row->profile.scale ?: 1, input->stack_map,
                                input->reader.stack_count, &writer->vector, &writer->hour);
    TRY(store_reader_pairs(&input->reader, &row->profile, &writer->vector));
    vector_pack(&writer->vector, &writer->hour);
    return NULL;
}

// Packs the sum of some rows, without their spans, and makes the first stand for them all.
static struct pyro_error *sum_vectors(struct block_writer *writer, struct gathered_row *rows,
                                      size_t count)
{
    int64_t total = 0;
    for (const struct gathered_row *row = rows; row < rows + count; row++) {
        struct input *input = &writer->gathering->inputs[row->profile.bundle];
        size_t first = writer->vector.pairs.len;
        TRY(store_reader_pairs(&input->reader, &row->profile, &writer->vector));
        for (size_t i = first; i < writer->vector.pairs.len; i++)
            writer->vector.pairs.items[i].stack =
                input->stack_map[writer->vector.pairs.items[i].stack];
        total = add_saturating(total, row->profile.total);
    }
    rows->profile.total = total;
    vector_pack(&writer->vector, &writer->hour);
    return NULL;
}

// Writes the vectors of one hour's rows, and their roll-ups. Thinning leaves fewer rows.
static struct pyro_error *write_hour(struct block_writer *writer, struct rollups *rollups,
                                     struct gathered_row *rows, size_t *count)
{
    bool thins = writer->gathering->content.thins;
    size_t kept = 0;
    writer->hour.len = 0;
    for (size_t first = 0, end; first < *count; first = end) {
        for (end = first + 1;
             thins && end < *count && !compare_in_series(rows + first, rows + end);)
            end++;
        size_t at = writer->hour.len;
        TRY(thins ? sum_vectors(writer, rows + first, end - first)
                  : copy_vector(writer, rows + first));
        rows[kept] = rows[first];
        rows[kept].profile.at = at;
        rows[kept].profile.scale = 0;
        rows[kept++].profile.len = (uint32_t)(writer->hour.len - at);
    }
    *count = kept;
    TRY(buf_error(&writer->hour));
    TRY(rollups_add_hour(rollups, rows, kept, &writer->hour));
    TRY(block_file_end_page(&writer->file));
    for (struct stored_profile *row; kept--; rows++) {
        row = &rows->profile;
        TRY(block_file_add_vector(&writer->file, writer->hour.data + row->at, row->len, row));
    }
    return block_file_end_page(&writer->file);
}

static struct pyro_error *write_rows(struct block_writer *writer, struct block_type *type,
                                     struct gathered_row *rows, size_t count)
{
    qsort(rows, count, sizeof *rows, compare_in_series);
    struct stored_profile last = {0};
    for (size_t i = 0; i < count; i++) {
        struct block_series *series = &writer->file.index->series.items[rows[i].series];
        if (!i || rows[i].series != rows[i - 1].series) {
            *series = (struct block_series){rows[i].profile.time_ms, .rows_at = writer->record.len};
            last = (struct stored_profile){0};
        }
        series->last_ms = rows[i].profile.time_ms;
        series->row_count++;
        row_write(&writer->record, &last, &rows[i].profile);
    }
    return block_file_add(&writer->file, RECORD_ROWS, &writer->record, &type->rows);
}

static struct pyro_error *write_type(struct block_writer *writer, struct typed_rows *typed)
{
    struct block_type *type = typed->type;
    struct gathered_row *rows = typed->rows;
    size_t count = typed->count;
    bool is_in_use = type_is_in_use(type->id), thins = writer->gathering->content.thins;
    if (is_in_use || thins)
        TRY(rows_weigh(rows, count));
    if (thins)
        rows_thin(rows, count, is_in_use);
    bool has_weights = is_in_use;
    for (size_t i = 0; i < count; i++)
        has_weights &= rows[i].profile.count == 1;
    for (size_t i = 0; !has_weights && i < count; i++)
        rows[i].profile.weight_ms = 0;

    AUTO(rollups_deinit)
    struct rollups rollups = {&writer->file, type, &writer->labels, &writer->calls};
    TRY(rollups_begin(&rollups, has_weights));
    qsort(rows, count, sizeof *rows, compare_in_file);
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && hour_of(rows + end) == hour_of(rows + first))
            end++;
        size_t len = end - first;
        TRY(write_hour(writer, &rollups, rows + first, &len));
        memmove(rows + kept, rows + first, len * sizeof *rows);
        kept += len;
    }
    TRY(rollups_finish(&rollups));
    typed->count = kept;
    return write_rows(writer, type, rows, kept);
}

static struct pyro_error *write_types(struct block_writer *writer)
{
    struct gathering *gathering = writer->gathering;
    struct block_index *index = writer->file.index;
    vec_sort(&gathering->rows, compare_in_series);
    AUTO(vec_deinit) VEC(struct typed_rows) types = {0};
    struct gathered_row *rows = gathering->rows.items;
    vec_each (type, &index->types) {
        size_t count = 0;
        for (uint32_t i = 0; i < type->series_count; i++)
            count += index->series.items[type->first_series + i].row_count;
        if (!vec_push(&types, (struct typed_rows){type, rows, count}))
            return error_no_memory();
        rows += count;
    }
    twins_find(types.items, types.len);
    vec_each (typed, &types)
        if (!typed->original)
            TRY(keeper_check_stop(&gathering->store->keeper) ?: write_type(writer, typed));
    vec_each (typed, &types)
        if (typed->original)
            TRY(twin_follow(typed) ?: write_rows(writer, typed->type, typed->rows, typed->count));
    return NULL;
}

struct pyro_error *block_write(struct gathering *gathering, struct catalog_bundle *row)
{
    AUTO(writer_deinit) struct block_writer writer = {gathering};
    row->weight = gathering_weight(gathering);
    row->is_thinned = gathering->content.thins;
    TRY(block_file_begin(&writer.file, gathering->store->blobs, row->id));
    TRY(write_stacks(&writer));
    TRY(order_series(&writer));
    TRY(write_types(&writer));
    const struct block_index *index = writer.file.index;
    row->first_ms = INT64_MAX;
    row->last_ms = 0;
    vec_each (series, &index->series) {
        row->first_ms = MIN(row->first_ms, series->first_ms);
        row->last_ms = MAX(row->last_ms, series->last_ms);
    }
    struct place place;
    TRY(block_file_finish(&writer.file, &writer.encoded_labels, &place));
    row->size = place.offset + place.len;
    row->index_len = place.len;
    return NULL;
}
