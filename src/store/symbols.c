// The table is a blob. Its document holds its coverage and a copy of its head.
#include "store/symbols.h"

#include "base/clock.h"
#include "store/internal.h"

enum {
    DOCUMENT_VERSION = 1
};

// Lines count on top of names. So a debug file wins over a symbol table, although it lacks the few
// stubs which only the binary can name.
static uint64_t worth_of(struct name_coverage coverage)
{
    return MIN(coverage.named, UINT64_MAX / 2) + MIN(coverage.with_lines, UINT64_MAX / 2);
}

// Leaves `value` at the head. What cannot be read is worth nothing.
static uint64_t read_worth(struct reader *value)
{
    value->failed |= read_u8(value) != DOCUMENT_VERSION;
    return read_uleb(value);
}

struct pyro_error *symbols_put(struct store *store, const char *tenant, const struct buf *table,
                               size_t max_bytes, bool *is_stored)
{
    AUTO(name_table_deinit) struct name_table head = {0};
    struct name_coverage coverage;
    TRY(name_table_read_head(table->data, table->len, &head));
    TRY(name_table_check(&head, table->data, table->len, max_bytes, &coverage));
    AUTO(buf_deinit) struct buf value = {0};
    buf_u8(&value, DOCUMENT_VERSION);
    buf_uleb(&value, worth_of(coverage));
    buf_append(&value, table->data, head.head_len);
    TRY(buf_error(&value));

    AUTO(shelf_deinit) struct shelf shelf = {store, {tenant, SYMBOLS_SHELF}};
    shelf_hold(&shelf);
    struct document former;
    TRY(shelf_find(&shelf, head.build_id, &former));
    // An equal table replaces it too, which is how a damaged one is repaired.
    struct reader former_value = reader_of(former.value, former.len);
    *is_stored = worth_of(coverage) >= read_worth(&former_value);
    struct document document = {head.build_id, value.data, value.len,
                                store->options.now_ns() / NS_PER_MS, .blob_len = table->len};
    return *is_stored ? shelf_put(&shelf, document, table->data) : NULL;
}

struct cached_page {
    struct cached cached;
    struct name_page page;
};

static void page_deinit(struct cached *item)
{
    name_page_deinit(&((struct cached_page *)item)->page);
}

static struct pyro_error *load_head(struct symbols *symbols, const char *build_id)
{
    name_table_deinit(&symbols->table);
    TRY(shelf_find(&symbols->shelf, build_id, &symbols->document));
    if (!symbols->document.name)
        return NULL;
    struct reader value = reader_of(symbols->document.value, symbols->document.len);
    read_worth(&value);
    return name_table_read_head(value.data + value.pos, reader_left(&value), &symbols->table);
}

struct pyro_error *symbols_open(struct store *store, const char *tenant, const char *build_id,
                                struct symbols *out)
{
    out->shelf = (struct shelf){store, {tenant, SYMBOLS_SHELF}};
    return load_head(out, build_id);
}

void symbols_close(struct symbols *symbols)
{
    cached_unref(symbols->page);
    name_table_deinit(&symbols->table);
    shelf_deinit(&symbols->shelf);
}

static struct pyro_error *turn_to(struct symbols *symbols, size_t index)
{
    struct cache *cache = &symbols->shelf.store->cache;
    uint64_t key = symbols->document.blob + index; // blobs' ids are random, and so far apart
    cached_unref(symbols->page);
    symbols->page_index = index;
    symbols->page = cache_get(cache, key);
    if (symbols->page)
        return NULL;
    const struct name_page_place *place = &symbols->table.pages.items[index];
    AUTO_FREE void *bytes = malloc(place->len + 1);
    AUTO(cached_release) struct cached_page *page = cached_create(sizeof *page, page_deinit);
    if (!bytes || !page)
        return error_no_memory();
    TRY(shelf_read_blob(&symbols->shelf, &symbols->document, place->offset, bytes, place->len));
    TRY(error_wrap(name_page_read(bytes, place->len, &page->page), "page %zu", index));
    cache_put(cache, key, page, name_page_bytes(&page->page));
    symbols->page = TAKE(page);
    return NULL;
}

static struct pyro_error *describe(struct symbols *symbols, uint64_t file_offset,
                                   struct source_frames *out)
{
    uint64_t elf_vaddr;
    size_t index;
    out->count = 0;
    if (!name_table_locate(&symbols->table, file_offset, &elf_vaddr, &index))
        return NULL;
    if (!symbols->page || symbols->page_index != index)
        TRY(turn_to(symbols, index));
    name_page_describe(&symbols->page->page, elf_vaddr, out);
    return NULL;
}

// A blob also goes missing when an upload replaces it while we read.
struct pyro_error *symbols_describe(struct symbols *symbols, uint64_t file_offset,
                                    struct source_frames *out)
{
    for (;;) {
        AUTO(error_release) struct pyro_error *error = describe(symbols, file_offset, out);
        if (!error || pyro_error_code(error) != PYRO_ERROR_CORRUPT)
            return TAKE(error);
        uint64_t blob = symbols->document.blob;
        TRY(load_head(symbols, symbols->document.name));
        if (symbols->document.blob == blob)
            return TAKE(error);
    }
}
