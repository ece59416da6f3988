#include "store/read.h"

#include "base/sorted.h"
#include "store/epoch_cache.h"
#include "store/internal.h"
#include "store/packed_tree.h"

struct cached_calls {
    struct cached cached;
    struct call_table table;
};

static struct blobs *blobs_of(const struct store_reader *reader)
{
    return reader->view->store->blobs;
}

void store_reader_drop_lines(struct store_reader *reader)
{
    reader->dictionary = NULL;
    dictionary_deinit(&reader->loaded);
    snapshot_deinit(&reader->snapshot);
    epoch_end_reading(TAKE(reader->epoch));
    cached_unref(TAKE(reader->loaded_epoch));
}

void store_reader_deinit(struct store_reader *reader)
{
    store_reader_drop_lines(reader);
    cached_unref(reader->calls);
    record_buffer_deinit(&reader->buffer);
    arena_deinit(&reader->kept_bytes);
    *reader = (struct store_reader){reader->view, reader->keeps_pages};
}

static struct pyro_error *open_epoch(struct store_reader *reader)
{
    reader->dictionary = &reader->snapshot.dictionary;
    reader->epoch = epochs_begin_reading(&reader->view->store->epochs, reader->bundle->row.id);
    if (!reader->epoch)
        return epoch_cache_read(reader->view, &reader->bundle->row, &reader->snapshot,
                                &reader->loaded_epoch);
    pthread_rwlock_rdlock(&reader->epoch->lock);
    struct pyro_error *error = snapshot_take(&reader->snapshot, &reader->epoch->dictionary);
    pthread_rwlock_unlock(&reader->epoch->lock);
    return error;
}

struct pyro_error *store_reader_open(struct store_reader *reader, uint32_t number)
{
    const struct bundle *bundle = &reader->view->bundles.items[number];
    if (reader->bundle == bundle && reader->stack_count)
        return NULL;
    store_reader_deinit(reader);
    reader->bundle = bundle;
    if (bundle->index) {
        reader->stack_count = bundle->index->stack_count;
        return NULL;
    }
    if (reader->keeps_pages &&
        !(reader->kept = arena_array(&reader->kept_bytes, struct reader, bundle->pages.len)))
        return error_no_memory();
    vec_each (page, &bundle->pages)
        record_expect(blobs_of(reader), page->place);
    TRY(open_epoch(reader));
    reader->stack_count = dictionary_stack_count(reader->dictionary);
    return NULL;
}

static struct pyro_error *turn_to(struct store_reader *reader, const struct page *page,
                                  struct reader *kept)
{
    reader->page = NULL;
    if (kept && kept->data) {
        reader->payload = *kept;
    } else {
        reader->payload = reader_of(NULL, 0);
        struct pyro_error *error = record_read(blobs_of(reader), page->place, RECORD_VECTORS,
                                               &reader->buffer, &reader->payload);
        TRY(store_view_absorb(reader->view, page->place.file, error, &reader->payload.failed));
    }
    if (kept && !kept->data) {
        *kept = reader->payload;
        if (!(kept->data = (void *)arena_copy(&reader->kept_bytes, kept->data, kept->len)))
            return error_no_memory();
    }
    reader->page = page;
    return NULL;
}

void store_reader_expect(struct store_reader *reader, uint64_t start, uint64_t end)
{
    const struct block_index *index = reader->bundle->index;
    size_t first = index ? count_starting_by(&index->pages, start) : 0;
    if (!first || end <= start)
        return;
    struct place from = index->pages.items[first - 1].place;
    struct place to = index->pages.items[count_starting_by(&index->pages, end - 1) - 1].place;
    struct blobs *blobs = blobs_of(reader);
    blobs->ops->expect(blobs, file_key(from.file).text, from.offset,
                       to.offset + to.len - from.offset);
}

struct pyro_error *store_reader_vector(struct store_reader *reader,
                                       const struct stored_profile *profile, struct reader *out)
{
    const struct bundle *bundle = reader->bundle;
    const page_list *pages = bundle->index ? &bundle->index->pages : &bundle->pages;
    size_t before = count_starting_by(pages, profile->at);
    *out = (struct reader){.failed = true};
    if (!before)
        return NULL;
    const struct page *page = &pages->items[before - 1];
    if (reader->page != page)
        TRY(turn_to(reader, page, reader->kept ? &reader->kept[before - 1] : NULL));
    struct reader payload = reader->payload;
    reader_seek(&payload, profile->at - page->start);
    *out = read_sub(&payload, profile->len);
    return NULL;
}

struct pyro_error *store_reader_add(struct store_reader *reader,
                                    const struct stored_profile *profile, int64_t weight,
                                    int64_t *sums)
{
    struct reader packed;
    TRY(store_reader_vector(reader, profile, &packed));
    if (!packed.failed)
        return vector_add(packed, times_saturating(weight, profile->scale ?: 1), sums,
                          reader->stack_count);
    int64_t lost = times_saturating(weight, (uint64_t)profile->total);
    sums[DICTIONARY_DAMAGED] = add_saturating(sums[DICTIONARY_DAMAGED], lost);
    return NULL;
}

struct pyro_error *store_reader_pairs(struct store_reader *reader,
                                      const struct stored_profile *profile, struct vector *out)
{
    struct reader packed;
    TRY(store_reader_vector(reader, profile, &packed));
    if (!packed.failed)
        return vector_read_pairs(packed, profile->scale ?: 1, reader->stack_count, out);
    struct vector_pair all = {DICTIONARY_DAMAGED, profile->total};
    return !all.value || vec_push(&out->pairs, all) ? NULL : error_no_memory();
}

struct pyro_error *store_reader_spans(struct store_reader *reader,
                                      const struct stored_profile *profile, struct vector *out)
{
    struct reader packed;
    TRY(store_reader_vector(reader, profile, &packed));
    return packed.failed ? NULL
                         : vector_read_spans(packed, profile->scale ?: 1, reader->stack_count, out);
}

static struct pyro_error *check_stack_count(const struct store_reader *reader, size_t count)
{
    return count == reader->stack_count
               ? NULL
               : error_new(PYRO_ERROR_CORRUPT, "its records disagree about its stacks");
}

static struct pyro_error *decode_lines(struct store_reader *reader)
{
    AUTO(record_buffer_deinit) struct record_buffer buffer = {0};
    struct reader payload = {0};
    TRY(record_read(blobs_of(reader), reader->bundle->index->lines, RECORD_LINES, &buffer,
                    &payload));
    TRY(dictionary_decode(&reader->loaded, payload));
    return check_stack_count(reader, reader->loaded.node_of_stack.len);
}

static struct pyro_error *call_all_damaged(struct dictionary *dictionary, size_t stack_count)
{
    dictionary_deinit(dictionary);
    TRY(dictionary_init(dictionary));
    while (dictionary->node_of_stack.len < stack_count)
        if (!vec_push(&dictionary->node_of_stack, DICTIONARY_DAMAGED))
            return error_no_memory();
    return NULL;
}

struct pyro_error *store_reader_lines(struct store_reader *reader, const struct dictionary **out)
{
    if (!reader->dictionary) {
        bool is_damaged;
        TRY(store_view_absorb(reader->view, FILE_OF_BLOCK(reader->bundle->row.id),
                              decode_lines(reader), &is_damaged));
        if (is_damaged)
            TRY(call_all_damaged(&reader->loaded, reader->stack_count));
        reader->dictionary = &reader->loaded;
    }
    *out = reader->dictionary;
    return NULL;
}

static void calls_deinit(struct cached *item)
{
    call_table_deinit(&((struct cached_calls *)item)->table);
}

static struct pyro_error *decode_calls(struct store_reader *reader)
{
    AUTO(record_buffer_deinit) struct record_buffer buffer = {0};
    AUTO(cached_release) struct cached_calls *calls = cached_create(sizeof *calls, calls_deinit);
    if (!calls)
        return error_no_memory();
    struct reader payload = {0};
    TRY(record_read(blobs_of(reader), reader->bundle->index->calls, RECORD_CALLS, &buffer,
                    &payload));
    TRY(call_table_decode(&calls->table, payload));
    TRY(check_stack_count(reader, calls->table.stack_count));
    cache_put(&reader->view->store->cache, CACHED_CALLS(reader->bundle->row.id), calls,
              arena_size(&calls->table.arena));
    reader->calls = TAKE(calls);
    return NULL;
}

struct pyro_error *store_reader_calls(struct store_reader *reader, const struct call_table **out)
{
    uint64_t id = reader->bundle->row.id;
    if (reader->bundle->index && !reader->calls &&
        !(reader->calls = cache_get(&reader->view->store->cache, CACHED_CALLS(id))))
        TRY(store_view_absorb(reader->view, FILE_OF_BLOCK(id), decode_calls(reader), &(bool){0}));
    *out = reader->calls ? &reader->calls->table : NULL;
    return NULL;
}

struct pyro_error *store_reader_summary(struct store_reader *reader,
                                        const struct stored_profile *whole, struct buf *out)
{
    struct place place = reader->bundle->index->types.items[whole->source].summary;
    AUTO(record_buffer_deinit) struct record_buffer buffer = {0};
    struct reader payload = {0};
    bool is_damaged;
    TRY(store_view_absorb(reader->view, place.file,
                          record_read(blobs_of(reader), place, RECORD_SUMMARY, &buffer, &payload),
                          &is_damaged));
    if (!is_damaged)
        packed_tree_scale(payload, whole->scale ?: 1, out);
    return buf_error(out);
}
