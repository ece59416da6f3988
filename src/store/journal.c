#include "store/journal.h"

#include "store/limits.h"
#include "store/part_index.h"

enum {
    ADDITIONS_LEVEL = 1,    // of zstd; uploads wait for it
    MOST_ATTEMPTS = 5,      // while other nodes come first
    LEAST_COMPRESSED = 4096 // a segment is soon compacted, and takes a page of the disk anyway
};

/** What the segment holds of one epoch. */
struct part {
    struct epoch *epoch;
    struct dictionary_mark mark; // how much of it is stored once the segment is
    uint32_t series_count;
    struct buf index, vectors;
    struct stored_profile last_row;
    struct catalog_bundle bundle;
    struct catalog_part stored;
};

/** A segment and its rows, in the making. */
struct draft {
    struct file_draft segment;
    struct catalog_commit commit;
    VEC(struct part) parts;
    struct map part_of_epoch;   // an index, plus 1
    struct intern earlier_keys; // of the batches before the current one

    // Of all uploads that have a key, in their order.
    upload_key_list keys;
    bool *are_stored;
    size_t next_key;
};

static void draft_deinit(struct draft *draft)
{
    file_draft_deinit(&draft->segment);
    vec_deinit(&draft->commit.epochs);
    vec_deinit(&draft->commit.uploads);
    vec_each (part, &draft->parts) {
        buf_deinit(&part->index);
        buf_deinit(&part->vectors);
    }
    vec_deinit(&draft->parts);
    map_deinit(&draft->part_of_epoch);
    intern_deinit(&draft->earlier_keys);
    vec_deinit(&draft->keys);
    free(draft->are_stored);
}

// Adds all that the epoch has gained, which covers every batch that is encoded by now.
static void begin_part(struct draft *draft, struct epoch *epoch, struct part *part)
{
    *part = (struct part){
        epoch, .bundle = {epoch->id, epoch->key, INT64_MAX, INT64_MIN, draft->commit.now_ms}};
    AUTO(buf_deinit) struct buf additions = {0};
    pthread_rwlock_rdlock(&epoch->lock);
    part->mark = dictionary_mark(&epoch->dictionary);
    part->series_count = intern_count(&epoch->series);
    additions_encode(&epoch->dictionary, epoch->durable.mark, &additions);
    part_index_begin(&epoch->series, epoch->durable.series, &part->index);
    pthread_rwlock_unlock(&epoch->lock);
    if (additions.len || additions.failed)
        part->stored.additions = record_add(&draft->segment, RECORD_ADDITIONS, &additions,
                                            additions.len < LEAST_COMPRESSED ? 0 : ADDITIONS_LEVEL);
}

static struct pyro_error *add_upload(struct draft *draft, const struct batch *batch,
                                     const struct batch_upload *upload)
{
    struct map_entry *known = map_put(&draft->part_of_epoch, upload->epoch->id);
    if (!known || !vec_reserve(&draft->parts, 1))
        return error_no_memory();
    if (!known->number) {
        begin_part(draft, upload->epoch, &draft->parts.items[draft->parts.len]);
        known->number = ++draft->parts.len;
    }
    struct part *part = &draft->parts.items[known->number - 1];
    for (size_t i = 0; i < upload->profile_count; i++) {
        const struct batch_profile *profile = &batch->profiles.items[upload->first_profile + i];
        struct stored_profile row = profile->row;
        row.at = row.scale ? part->last_row.at : part->vectors.len;
        if (!row.scale)
            buf_append(&part->vectors, batch->vectors.data + profile->row.at, row.len);
        part_index_add(&part->index, profile->series, &part->last_row, &row);
        part->bundle.first_ms = MIN(part->bundle.first_ms, row.time_ms);
        part->bundle.last_ms = MAX(part->bundle.last_ms, row.time_ms);
    }
    return !upload->has_key || vec_push(&draft->commit.uploads, upload->key) ? NULL
                                                                             : error_no_memory();
}

static struct pyro_error *finish_part(const struct journal *journal, struct draft *draft,
                                      struct part *part)
{
    part->stored.vectors = record_add(&draft->segment, RECORD_VECTORS, &part->vectors, 0);
    part->stored.index = part->index.data;
    part->stored.index_len = part->index.len;
    part->bundle.parts = &part->stored;
    part->bundle.part_count = 1;
    part->bundle.earlier_parts = part->epoch->durable.parts;
    // Whoever imports what is past the retention wants a look at it.
    int64_t now_ms = draft->commit.now_ms;
    if (journal->retention_ms && part->bundle.first_ms < now_ms - journal->retention_ms)
        part->bundle.kept_until_ms = now_ms + journal->retention_ms / RETENTION_PER_GRACE;
    return vec_push(&draft->commit.epochs, part->bundle) ? buf_error(&part->index)
                                                         : error_no_memory();
}

static struct pyro_error *look_up_keys(struct catalog *catalog, const struct batch_queue *batches,
                                       struct draft *draft)
{
    for (struct batch *batch = STAILQ_FIRST(batches); batch; batch = STAILQ_NEXT(batch, queue))
        vec_each (upload, &batch->uploads)
            if (upload->has_key && !vec_push(&draft->keys, upload->key))
                return error_no_memory();
    if (!(draft->are_stored = calloc(draft->keys.len + 1, sizeof *draft->are_stored)))
        return error_no_memory();
    int64_t since_ms = draft->commit.now_ms - RETRY_MINUTES * MS_PER_MINUTE;
    return draft->keys.len
               ? catalog->ops->find_uploads(catalog, &draft->keys, since_ms, draft->are_stored)
               : NULL;
}

static struct pyro_error *add_batch(struct draft *draft, struct batch *batch)
{
    batch->tally.events[STORE_RETRY] = 0;
    vec_each (upload, &batch->uploads) {
        bool is_retry = upload->has_key && (draft->are_stored[draft->next_key++] ||
                                            intern_find(&draft->earlier_keys, &upload->key,
                                                        sizeof upload->key) != INTERN_NONE);
        batch->tally.events[STORE_RETRY] += is_retry;
        if (!is_retry)
            TRY(add_upload(draft, batch, upload));
    }
    vec_each (upload, &batch->uploads)
        if (upload->has_key &&
            intern_add(&draft->earlier_keys, &upload->key, sizeof upload->key) == INTERN_NONE)
            return error_no_memory();
    return NULL;
}

// After a failure, a shared catalog may have sealed an epoch, or have a part that we do not count.
static struct pyro_error *commit_draft(struct catalog *catalog, const struct draft *draft)
{
    struct pyro_error *error = catalog->ops->commit(catalog, &draft->commit);
    if (error && catalog->is_shared)
        vec_each (part, &draft->parts)
            epoch_start_over(part->epoch);
    return error;
}

static struct pyro_error *store_draft(struct journal *journal, struct draft *draft)
{
    vec_each (part, &draft->parts)
        TRY(finish_part(journal, draft, part));
    const struct buf *bytes = &draft->segment.bytes;
    TRY(buf_error(bytes));
    draft->commit.size = bytes->len;
    journal->next_segment = journal->catalog->is_shared ? draft->segment.file + 1 : 0;
    TRY(blob_put(journal->blobs, file_key(draft->segment.file).text, bytes->data, bytes->len));
    TRY(commit_draft(journal->catalog, draft));
    journal->next_segment = draft->segment.file + 1;
    vec_each (part, &draft->parts) {
        part->epoch->durable =
            (struct epoch_progress){part->mark, part->series_count, part->epoch->durable.parts + 1};
        // A row takes several times as much in memory.
        epoch_account(part->epoch, 0, part->vectors.len + 4 * part->index.len, 1);
    }
    return NULL;
}

struct pyro_error *journal_recover(struct journal *journal)
{
    struct catalog_ids last;
    bool is_shared = journal->catalog->is_shared;
    TRY(is_shared ? NULL : journal->catalog->ops->settle(journal->catalog));
    TRY(journal->catalog->ops->last_ids(journal->catalog, &last));
    if (!is_shared) // if it stays, the next segment replaces it
        pyro_error_destroy(
            journal->blobs->ops->remove(journal->blobs, file_key(last.segment + 1).text));
    journal->next_segment = last.segment + 1;
    return NULL;
}

static struct pyro_error *write_once(struct journal *journal, const struct batch_queue *batches,
                                     int64_t now_ms)
{
    if (!journal->next_segment)
        TRY(journal_recover(journal));
    AUTO(draft_deinit) struct draft draft = {.commit = {journal->next_segment, .now_ms = now_ms}};
    file_draft_init(&draft.segment, journal->next_segment);
    TRY(look_up_keys(journal->catalog, batches, &draft));
    for (struct batch *batch = STAILQ_FIRST(batches); batch; batch = STAILQ_NEXT(batch, queue))
        TRY(add_batch(&draft, batch));
    struct pyro_error *err = draft.parts.len ? store_draft(journal, &draft) : NULL;

    // Before the failure is reported, try to make sure that a crash cannot bring the segment back.
    if (!journal->next_segment)
        pyro_error_destroy(journal_recover(journal));
    return err;
}

struct pyro_error *journal_write(struct journal *journal, const struct batch_queue *batches,
                                 int64_t now_ms)
{
    for (int attempts = 1;; attempts++) {
        AUTO(error_release) struct pyro_error *error = write_once(journal, batches, now_ms);
        if (!error_is_conflict(error) || attempts == MOST_ATTEMPTS)
            return TAKE(error);
    }
}
