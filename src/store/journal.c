#include "store/journal.h"

#include "store/limits.h"
#include "store/segment.h"

/** A dictionary that the segment uses, and how much of it is stored once the segment is. */
struct epoch_use {
    struct epoch *epoch;
    struct dictionary_mark mark;
};

/** A segment and its rows, in the making. */
struct draft {
    struct segment segment;
    struct catalog_commit commit;
    VEC(struct epoch_use) uses;
    struct map used_epochs;
    struct intern earlier_keys; // of the batches before the current one
};

static void draft_deinit(struct draft *draft)
{
    segment_deinit(&draft->segment);
    vec_deinit(&draft->commit.additions);
    vec_deinit(&draft->commit.profiles);
    vec_deinit(&draft->commit.uploads);
    vec_deinit(&draft->uses);
    map_deinit(&draft->used_epochs);
    intern_deinit(&draft->earlier_keys);
}

// Adds all that the dictionary has gained, which covers every batch that is encoded by now.
static struct pyro_error *add_epoch(struct draft *draft, struct epoch *epoch)
{
    if (map_find(&draft->used_epochs, epoch->id))
        return NULL;
    AUTO(buf_deinit) struct buf encoded = {0};
    pthread_rwlock_rdlock(&epoch->lock);
    struct epoch_use use = {epoch, dictionary_mark(&epoch->dictionary)};
    additions_encode(&epoch->dictionary, epoch->durable, &encoded);
    pthread_rwlock_unlock(&epoch->lock);
    TRY(buf_error(&encoded));

    struct catalog_addition addition = {epoch->id, epoch->tenant, epoch->service, epoch->day};
    if (encoded.len) {
        AUTO(buf_deinit) struct buf payload = {0};
        TRY(additions_compress(&encoded, &payload));
        addition.place = segment_add(&draft->segment, RECORD_ADDITIONS, payload.data, payload.len);
    }
    return map_put(&draft->used_epochs, epoch->id) && vec_push(&draft->uses, use) &&
                   vec_push(&draft->commit.additions, addition)
               ? NULL
               : error_no_memory();
}

static struct pyro_error *add_upload(struct draft *draft, const struct batch *batch,
                                     const struct batch_upload *upload)
{
    TRY(add_epoch(draft, upload->epoch));
    for (size_t i = 0; i < upload->profile_count; i++) {
        const struct batch_profile *profile = &batch->profiles.items[upload->first_profile + i];
        struct catalog_new_profile row = profile->row;
        row.profile.place =
            segment_add(&draft->segment, RECORD_VECTOR, batch->vectors.data + profile->vector_at,
                        profile->vector_len);
        if (!vec_push(&draft->commit.profiles, row))
            return error_no_memory();
    }
    return !upload->has_key || vec_push(&draft->commit.uploads, upload->key) ? NULL
                                                                             : error_no_memory();
}

static struct pyro_error *check_retry(struct catalog *catalog, const struct draft *draft,
                                      const struct upload_key *key, bool *is_retry)
{
    *is_retry = intern_find(&draft->earlier_keys, key, sizeof *key) != INTERN_NONE;
    if (*is_retry)
        return NULL;
    return catalog->ops->has_upload(catalog, key, draft->commit.forget_before_ms, is_retry);
}

static struct pyro_error *add_batch(struct catalog *catalog, struct draft *draft,
                                    struct batch *batch)
{
    vec_each (upload, &batch->uploads) {
        bool is_retry = false;
        if (upload->has_key)
            TRY(check_retry(catalog, draft, &upload->key, &is_retry));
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

static struct pyro_error *store_draft(struct journal *journal, struct draft *draft)
{
    const struct buf *bytes = &draft->segment.bytes;
    TRY(buf_error(bytes));
    draft->commit.size = bytes->len;
    journal->next_segment = 0;
    TRY(journal->blobs->ops->put(journal->blobs, segment_key(draft->segment.id).text, bytes->data,
                                 bytes->len));
    TRY(journal->catalog->ops->commit(journal->catalog, &draft->commit));
    journal->next_segment = draft->segment.id + 1;
    vec_each (use, &draft->uses)
        use->epoch->durable = use->mark;
    return NULL;
}

struct pyro_error *journal_recover(struct journal *journal)
{
    struct catalog_ids last;
    TRY(journal->catalog->ops->settle(journal->catalog));
    TRY(journal->catalog->ops->last_ids(journal->catalog, &last));
    TRY(journal->blobs->ops->remove(journal->blobs, segment_key(last.segment + 1).text));
    journal->next_segment = last.segment + 1;
    return NULL;
}

struct pyro_error *journal_write(struct journal *journal, const struct batch_queue *batches,
                                 int64_t now_ms)
{
    if (!journal->next_segment)
        TRY(journal_recover(journal));
    AUTO(draft_deinit)
    struct draft draft = {
        .commit = {.segment = journal->next_segment,
                   .now_ms = now_ms,
                   .forget_before_ms = now_ms - RETRY_MINUTES * 60000},
    };
    segment_init(&draft.segment, journal->next_segment);
    for (struct batch *batch = STAILQ_FIRST(batches); batch; batch = STAILQ_NEXT(batch, queue))
        TRY(add_batch(journal->catalog, &draft, batch));
    struct pyro_error *err = draft.commit.profiles.len ? store_draft(journal, &draft) : NULL;

    // Before the failure is reported, try to make sure that a crash cannot bring the segment back.
    if (!journal->next_segment)
        pyro_error_destroy(journal_recover(journal));
    return err;
}
