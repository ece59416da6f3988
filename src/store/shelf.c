// A blob and the catalog cannot change in one step. So a blob is listed as loose from before it is
// written until a document has it, and again from when it is replaced until it has been removed.
// Whoever removes one first strikes it from its entry, so that no document can take it any more.
#include "store/shelf.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/clock.h"
#include "store/internal.h"
#include "store/limits.h"

static const struct shelf_key LOOSE_BLOBS = {"", "loose blob"};

enum {
    MOST_ATTEMPTS = 5 // while other nodes come first
};

// For so long, a new loose blob may be one that another node is writing.
#define WRITING_MS MS_PER_HOUR

static int64_t now_ms(const struct store *store)
{
    return store->options.now_ns() / NS_PER_MS;
}

struct file_key attachment_key(uint64_t blob)
{
    struct file_key key;
    snprintf(key.text, sizeof key.text, "attachments/%016" PRIx64, blob);
    return key;
}

void shelf_hold(struct shelf *shelf)
{
    if (!shelf->is_held)
        pthread_mutex_lock(&shelf->store->shelf_lock);
    shelf->is_held = true;
}

void shelf_deinit(struct shelf *shelf)
{
    if (shelf->is_held)
        pthread_mutex_unlock(&shelf->store->shelf_lock);
    arena_deinit(&shelf->arena);
}

struct pyro_error *shelf_find(struct shelf *shelf, const char *name, struct document *out)
{
    struct catalog *catalog = shelf->store->catalog;
    AUTO(vec_deinit) document_list found = {0};
    TRY(catalog->ops->read_documents(catalog, shelf->key, name, &shelf->arena, &found));
    *out = found.len ? found.items[0] : (struct document){0};
    return NULL;
}

struct pyro_error *shelf_list(struct shelf *shelf, document_list *out)
{
    struct catalog *catalog = shelf->store->catalog;
    return catalog->ops->read_documents(catalog, shelf->key, NULL, &shelf->arena, out);
}

struct pyro_error *shelf_read_blob(const struct shelf *shelf, const struct document *document,
                                   uint64_t offset, void *out, size_t len)
{
    struct blobs *blobs = shelf->store->blobs;
    struct file_key key = attachment_key(document->blob);
    return error_wrap(blobs->ops->read(blobs, key.text, offset, out, len), "%s", key.text);
}

static struct pyro_error *commit(struct store *store, const struct document_change *changes,
                                 size_t count)
{
    return store->catalog->ops->change_documents(store->catalog, changes, count);
}

// `key` must outlive the change.
static struct document_change mark_loose(uint64_t blob, struct file_key *key, bool is_loose)
{
    *key = attachment_key(blob);
    return (struct document_change){
        LOOSE_BLOBS, {key->text, .blob = blob}, !is_loose, is_loose ? 0 : blob};
}

static struct pyro_error *remove_loose_blobs(struct store *store)
{
    AUTO(shelf_deinit) struct shelf shelf = {store, LOOSE_BLOBS};
    AUTO(vec_deinit) document_list loose = {0};
    TRY(shelf_list(&shelf, &loose));
    vec_each (document, &loose) {
        if (store->node && document->time_ms > now_ms(store) - WRITING_MS)
            continue;
        struct document_change change = {LOOSE_BLOBS, {document->name}, false, document->blob};
        if (document->blob)
            TRY(commit(store, &change, 1));
        TRY(store->blobs->ops->remove(store->blobs, document->name));
        TRY(commit(store, &(struct document_change){LOOSE_BLOBS, {document->name}, true}, 1));
    }
    return NULL;
}

// What fails here is tried again after the next change.
void shelves_sweep(struct store *store)
{
    struct pyro_error *error = remove_loose_blobs(store);
    enum log_level level =
        blobs_were_pinned(error) || error_is_conflict(error) ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN;
    log_failure(store->options.log, level, error_wrap(error, "removing unused attachments"));
}

// Ids are never used again, so what was read from a blob can be cached under its id.
static struct pyro_error *write_blob(struct store *store, const void *data, size_t len,
                                     uint64_t *out)
{
    if (getrandom(out, sizeof *out, 0) != sizeof *out)
        return error_errno(errno, "getrandom");
    *out |= 1;
    struct file_key key;
    struct document_change change = mark_loose(*out, &key, true);
    change.document.time_ms = now_ms(store);
    TRY(commit(store, &change, 1));
    AUTO(error_release)
    struct pyro_error *error = blob_put(store->blobs, key.text, data, len);
    if (!error)
        return NULL;
    shelves_sweep(store);
    return error_new(PYRO_ERROR_UNAVAILABLE, "%s", pyro_error_message(error));
}

static struct pyro_error *replace_once(struct shelf *shelf, struct document document,
                                       bool is_removal)
{
    struct document former;
    TRY(shelf_find(shelf, document.name, &former));
    if (is_removal && !former.name)
        return NULL;
    struct file_key keys[2];
    struct document_change changes[3] = {{shelf->key, document, is_removal, former.blob}};
    size_t count = 1;
    if (document.blob)
        changes[count++] = mark_loose(document.blob, &keys[0], false);
    if (former.blob)
        changes[count++] = mark_loose(former.blob, &keys[1], true);
    // No sweep after a failure: the change may yet turn out to have been committed.
    TRY(commit(shelf->store, changes, count));
    shelves_sweep(shelf->store);
    return NULL;
}

static struct pyro_error *replace(struct shelf *shelf, struct document document, bool is_removal)
{
    for (int attempts = 1;; attempts++) {
        AUTO(error_release) struct pyro_error *error = replace_once(shelf, document, is_removal);
        if (!error_is_conflict(error) || attempts == MOST_ATTEMPTS)
            return TAKE(error);
    }
}

struct pyro_error *shelf_put(struct shelf *shelf, struct document document, const void *blob)
{
    shelf_hold(shelf);
    document.blob = 0;
    if (blob)
        TRY(write_blob(shelf->store, blob, document.blob_len, &document.blob));
    return replace(shelf, document, false);
}

struct pyro_error *shelf_set_time(struct shelf *shelf, struct document document, int64_t time_ms)
{
    document.time_ms = time_ms;
    return commit(shelf->store,
                  &(struct document_change){shelf->key, document, false, document.blob}, 1);
}

struct pyro_error *shelf_remove(struct shelf *shelf, const char *name)
{
    shelf_hold(shelf);
    return replace(shelf, (struct document){.name = name}, true);
}
