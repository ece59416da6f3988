#include "store/block/index.h"

#include <string.h>

#include "store/dictionary.h"

static void index_deinit(struct cached *item)
{
    struct block_index *index = (struct block_index *)item;
    vec_each (type, &index->types)
        vec_deinit(&type->rollups);
    vec_deinit(&index->build_ids);
    vec_deinit(&index->pages);
    vec_deinit(&index->series);
    vec_deinit(&index->types);
    arena_deinit(&index->arena);
}

struct block_index *block_index_create(void)
{
    return cached_create(sizeof(struct block_index), index_deinit);
}

static void write_place(struct buf *out, struct place place)
{
    buf_uleb(out, place.offset);
    buf_uleb(out, place.len);
}

static void write_type(const struct block_index *index, const struct block_type *type,
                       struct buf *out)
{
    buf_append(out, type->id, strlen(type->id) + 1);
    write_place(out, type->rows);
    write_place(out, type->summary);
    buf_uleb(out, type->series_count);
    struct block_series last = {0};
    for (uint32_t i = 0; i < type->series_count; i++) {
        const struct block_series *series = &index->series.items[type->first_series + i];
        buf_sleb(out, series->first_ms - last.first_ms);
        buf_uleb(out, (uint64_t)(series->last_ms - series->first_ms));
        buf_uleb(out, series->rows_at - last.rows_at);
        buf_uleb(out, series->row_count);
        last = *series;
    }
    buf_uleb(out, type->rollups.len);
    struct stored_profile sum = {0};
    vec_each (rollup, &type->rollups) {
        row_write(out, &sum, &rollup->sum);
        buf_uleb(out, (uint64_t)(rollup->last_ms - rollup->sum.time_ms));
        buf_uleb(out, (uint64_t)rollup->group << 1 | rollup->is_weighted);
    }
}

void block_index_encode(const struct block_index *index, const struct buf *labels, struct buf *out)
{
    buf_uleb(out, index->stack_count);
    write_place(out, index->lines);
    write_place(out, index->calls);
    buf_uleb(out, index->build_ids.len);
    vec_each (build_id, &index->build_ids)
        buf_append(out, *build_id, strlen(*build_id) + 1);
    buf_uleb(out, index->pages.len);
    struct page last = {0};
    vec_each (page, &index->pages) {
        buf_uleb(out, page->start - last.start);
        buf_uleb(out, page->place.offset - last.place.offset - last.place.len);
        buf_uleb(out, page->place.len);
        last = *page;
    }
    buf_append(out, labels->data, labels->len);
    vec_each (type, &index->types)
        write_type(index, type, out);
}

static struct place read_place(struct reader *r, uint64_t file)
{
    uint64_t offset = read_uleb(r);
    return (struct place){file, offset, (uint32_t)read_uleb(r)};
}

static bool read_pages(struct block_index *index, uint64_t file, struct reader *r)
{
    struct page page = {.place.file = file};
    for (uint64_t left = read_uleb(r); left && !r->failed; left--) {
        page.start += read_uleb(r);
        page.place.offset += page.place.len + read_uleb(r);
        page.place.len = (uint32_t)read_uleb(r);
        if (!vec_push(&index->pages, page))
            return false;
    }
    return true;
}

static bool read_type(struct block_index *index, uint64_t file, struct reader *r,
                      struct block_type *type)
{
    type->id = read_cstr(r);
    type->rows = read_place(r, file);
    type->summary = read_place(r, file);
    type->first_series = (uint32_t)index->series.len;
    struct block_series series = {0};
    for (uint64_t left = read_uleb(r); left && !r->failed; left--, type->series_count++) {
        series.first_ms = row_add(series.first_ms, read_sleb(r));
        series.last_ms = row_add(series.first_ms, (int64_t)read_uleb(r));
        series.rows_at += read_uleb(r);
        series.row_count = (uint32_t)read_uleb(r);
        if (!vec_push(&index->series, series))
            return false;
    }
    struct rollup rollup = {0};
    for (uint64_t left = read_uleb(r); left && !r->failed; left--) {
        row_read(r, &rollup.sum);
        rollup.last_ms = row_add(rollup.sum.time_ms, (int64_t)read_uleb(r));
        uint64_t group = read_uleb(r);
        r->failed |= group >> 1 > index->labels.pair_count;
        rollup.group = (uint32_t)(group >> 1);
        rollup.is_weighted = group & 1;
        if (!vec_push(&type->rollups, rollup))
            return false;
    }
    return true;
}

struct pyro_error *block_index_decode(struct block_index *index, uint64_t file,
                                      struct reader encoded)
{
    const char *copy = arena_copy(&index->arena, encoded.data, encoded.len);
    if (!copy)
        return error_no_memory();
    struct reader r = reader_of(copy, encoded.len);
    index->stack_count = (uint32_t)read_uleb(&r);
    index->lines = read_place(&r, file);
    index->calls = read_place(&r, file);
    for (uint64_t left = read_uleb(&r); left && !r.failed; left--)
        if (!vec_push(&index->build_ids, read_cstr(&r)))
            return error_no_memory();
    if (!read_pages(index, file, &r))
        return error_no_memory();
    TRY(label_index_decode(&index->labels, &r, &index->arena));
    while (reader_left(&r))
        if (!vec_push(&index->types, (struct block_type){0}) ||
            !read_type(index, file, &r, &index->types.items[index->types.len - 1]))
            return error_no_memory();
    if (r.failed || index->series.len != index->labels.series_count ||
        index->stack_count <= DICTIONARY_DAMAGED)
        return error_new(PYRO_ERROR_CORRUPT, "its index is malformed");
    return NULL;
}

size_t block_index_bytes(const struct block_index *index)
{
    size_t bytes = sizeof *index + arena_size(&index->arena) +
                   index->pages.cap * sizeof(struct page) +
                   index->series.cap * sizeof(struct block_series);
    vec_each (type, &index->types)
        bytes += type->rollups.cap * sizeof(struct rollup);
    return bytes;
}
