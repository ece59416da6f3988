#include "store/compact/block_file.h"

enum {
    PAGE_BYTES = 64 << 10,
    WRITE_BYTES = 256 << 10,
    PAGE_LEVEL = 2, // of zstd. Vectors repeat little, so searching harder gains nothing
    RECORD_LEVEL = 7
};

struct pyro_error *block_file_begin(struct block_file *file, struct blobs *blobs, uint64_t id)
{
    file_draft_init(&file->draft, FILE_OF_BLOCK(id));
    if (!(file->index = block_index_create()))
        return error_no_memory();
    return blobs->ops->begin(blobs, file_key(file->draft.file).text, &file->blob);
}

void block_file_deinit(struct block_file *file)
{
    file_draft_deinit(&file->draft);
    blob_draft_release(&file->blob);
    cached_unref(file->index);
    buf_deinit(&file->page);
}

static struct pyro_error *write_out(struct block_file *file, size_t least_bytes)
{
    struct buf *bytes = &file->draft.bytes;
    TRY(buf_error(bytes));
    if (bytes->len < least_bytes)
        return NULL;
    TRY(file->blob->blobs->ops->append(file->blob, bytes->data, bytes->len));
    file->draft.written += bytes->len;
    bytes->len = 0;
    return NULL;
}

struct pyro_error *block_file_add(struct block_file *file, enum record_kind kind,
                                  struct buf *payload, struct place *out)
{
    *out =
        record_add(&file->draft, kind, payload, kind == RECORD_VECTORS ? PAGE_LEVEL : RECORD_LEVEL);
    payload->len = 0;
    return write_out(file, WRITE_BYTES);
}

struct pyro_error *block_file_end_page(struct block_file *file)
{
    if (!file->page.len)
        return buf_error(&file->page);
    struct page page = {file->page_start};
    file->page_start += file->page.len;
    TRY(block_file_add(file, RECORD_VECTORS, &file->page, &page.place));
    return vec_push(&file->index->pages, page) ? NULL : error_no_memory();
}

struct pyro_error *block_file_add_vector(struct block_file *file, const void *packed, size_t len,
                                         struct stored_profile *row)
{
    if (file->page.len + len > PAGE_BYTES)
        TRY(block_file_end_page(file));
    row->at = file->page_start + file->page.len;
    row->len = (uint32_t)len;
    buf_append(&file->page, packed, len);
    return buf_error(&file->page);
}

struct pyro_error *block_file_finish(struct block_file *file, const struct buf *labels,
                                     struct place *index)
{
    TRY(block_file_end_page(file));
    AUTO(buf_deinit) struct buf encoded = {0};
    block_index_encode(file->index, labels, &encoded);
    TRY(block_file_add(file, RECORD_INDEX, &encoded, index));
    TRY(write_out(file, 1));
    return file->blob->blobs->ops->finish(file->blob);
}
