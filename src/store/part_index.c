#include "store/part_index.h"

#include "store/record.h"

void part_index_begin(const struct intern *series, uint32_t first, struct buf *out)
{
    buf_u8(out, STORE_FORMAT);
    buf_uleb(out, first);
    buf_uleb(out, intern_count(series) - first);
    for (uint32_t id = first; id < intern_count(series); id++) {
        buf_uleb(out, intern_len(series, id));
        buf_append(out, intern_data(series, id), intern_len(series, id));
    }
}

void part_index_add(struct buf *out, uint32_t series, struct stored_profile *last,
                    const struct stored_profile *row)
{
    buf_uleb(out, series);
    row_write(out, last, row);
}

// A part repeats series when it follows one whose commit was reported as failed, but held.
struct pyro_error *epoch_index_read(struct epoch_index *index, struct reader part)
{
    part.failed |= read_u8(&part) != STORE_FORMAT;
    uint64_t id = read_uleb(&part), start = index->vector_bytes;
    part.failed |= id > index->series.len;
    for (uint64_t left = read_uleb(&part); left && !part.failed; left--, id++) {
        struct reader labels = read_sub(&part, read_uleb(&part));
        if (id == index->series.len && !vec_push(&index->series, labels))
            return error_no_memory();
    }
    for (struct stored_profile row = {.at = start}; reader_left(&part);) {
        uint64_t series = read_uleb(&part);
        row_read(&part, &row);
        part.failed |= series >= index->series.len;
        if (!part.failed && !vec_push(&index->rows, (struct epoch_row){row, (uint32_t)series}))
            return error_no_memory();
        index->vector_bytes = row.at + row.len;
    }
    return part.failed ? error_new(PYRO_ERROR_CORRUPT,
                                   "the catalog is damaged (an index); restore it from a backup")
                       : NULL;
}

void epoch_index_deinit(struct epoch_index *index)
{
    vec_deinit(&index->series);
    vec_deinit(&index->rows);
}
