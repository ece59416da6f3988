#include "store/batch.h"

#include <string.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/hash.h"
#include "store/limits.h"

// From the labels as they were sent, as __session_id__ may be all that tells two processes apart.
// It is stored, so the hash has no random seed.
static uint32_t source_of(struct series_labels labels)
{
    uint64_t sum = 0;
    for (const struct series_label *label = labels.items; label < labels.items + labels.len;
         label++) {
        uint64_t name = XXH3_64bits(label->name, strnlen(label->name, LIMIT_LABEL_NAME_BYTES));
        size_t value_len = strnlen(label->value, LIMIT_LABEL_VALUE_BYTES);
        sum += XXH3_64bits_withSeed(label->value, value_len, name);
    }
    return (uint32_t)sum;
}

static void append_string(struct buf *out, const char *text)
{
    buf_append(out, text, strlen(text) + 1);
}

// The types are in it because one text can be sent as alloc_objects and again as inuse_objects.
static struct pyro_error *make_key(const struct store_upload *upload, const struct split *split,
                                   struct upload_key *out)
{
    const struct pyro_profile *profile = upload->profile;
    XXH128_hash_t hash = XXH3_128bits(upload->body, upload->body_len);
    AUTO(buf_deinit) struct buf identity = {0};
    buf_u64le(&identity, hash.low64);
    buf_u64le(&identity, hash.high64);
    buf_u64le(&identity, (uint64_t)profile->period);
    buf_u32le(&identity, source_of(upload->labels));
    append_string(&identity, split->sender.tenant);
    append_string(&identity, upload->time_ns ? "" : upload->id);
    vec_each (column, &profile->types)
        append_string(&identity, profile_string(profile, column->type));
    labels_pack(label_list_view(&split->labels), &identity);
    TRY(buf_error(&identity));
    hash = XXH3_128bits(identity.data, identity.len);
    *out = (struct upload_key){upload->time_ns, {hash.low64, hash.high64}};
    return NULL;
}

/** One upload on its way into a batch. */
struct encoding {
    const struct pyro_profile *profile;
    const struct split *split;
    const struct epoch *epoch;
    const uint32_t *stack_ids;
    int64_t time_ms;
    uint32_t source;
};

static struct pyro_error *encode_series(struct batch *batch, const struct encoding *upload,
                                        const struct split_series *series)
{
    AUTO(vec_deinit) vector_entries entries = {0};
    int64_t total = 0;
    for (size_t i = 0; i < series->sample_count; i++) {
        const struct split_sample *sample = &upload->split->samples.items[series->first_sample + i];
        struct vector_entry entry = {
            .stack = upload->stack_ids[profile_sample(upload->profile, sample->index)->stack],
            .value = profile_values(upload->profile, sample->index)[series->column],
            .ids = sample->ids,
        };
        total = add_saturating(total, entry.value);
        if (entry.value && !vec_push(&entries, entry))
            return error_no_memory();
    }
    struct batch_profile encoded = {
        .row.series = {upload->epoch->tenant, upload->epoch->service, series->type, series->labels,
                       series->labels_len},
        .row.profile = {upload->time_ms, MAX(upload->profile->duration_ns, 0), total,
                        upload->epoch->id},
        .vector_at = batch->vectors.len,
    };
    encoded.row.profile.source = upload->source;
    vector_pack(&entries, &batch->vectors);
    encoded.vector_len = batch->vectors.len - encoded.vector_at;
    batch->bytes += sizeof encoded + series->labels_len + encoded.vector_len;
    return vec_push(&batch->profiles, encoded) ? buf_error(&batch->vectors) : error_no_memory();
}

static struct pyro_error *encode_upload(struct batch *batch, struct epoch *epoch,
                                        const struct store_upload *upload,
                                        const struct split *split)
{
    AUTO_FREE uint32_t *stack_ids =
        calloc(intern_count(&upload->profile->stacks), sizeof(uint32_t));
    if (!stack_ids)
        return error_no_memory();
    TRY(epoch_add_stacks(epoch, upload->profile, split->stack_is_used,
                         split->options->max_stack_depth, stack_ids));
    int64_t time_ms = upload->time_ns ? upload->time_ns / NS_PER_MS : split->sender.now_ms;
    struct encoding encoding = {upload->profile, split,   epoch,
                                stack_ids,       time_ms, source_of(upload->labels)};
    vec_each (series, &split->series)
        TRY(encode_series(batch, &encoding, series));
    return NULL;
}

struct batch *batch_create(void)
{
    struct batch *batch = calloc(1, sizeof *batch);
    if (batch)
        batch->bytes = sizeof *batch;
    return batch;
}

// Each has a dictionary, which stays in memory until the batch is written.
static struct pyro_error *count_service(struct batch *batch, const char *service)
{
    uint64_t key = hash_bytes(service, strlen(service));
    if (batch->services.len == LIMIT_BATCH_SERVICES && !map_find(&batch->services, key))
        return error_new(PYRO_ERROR_LIMIT,
                         "the request has more than %d services; send less at a time",
                         LIMIT_BATCH_SERVICES);
    return map_put(&batch->services, key) ? NULL : error_no_memory();
}

struct pyro_error *batch_add(struct batch *batch, struct epochs *epochs,
                             const struct store_upload *upload, const struct split *split)
{
    TRY(count_service(batch, split->sender.service));
    struct batch_upload added = {
        .has_key = upload->body && (upload->time_ns || upload->id),
        .first_profile = batch->profiles.len,
        .profile_count = split->series.len,
    };
    if (added.has_key)
        TRY(make_key(upload, split, &added.key));
    if (!vec_reserve(&batch->uploads, 1))
        return error_no_memory();

    // After a failure, no entry of `uploads` leads to the profiles that were encoded.
    const struct sender *sender = &split->sender;
    AUTO(epoch_release) struct epoch *epoch = NULL;
    TRY(epochs_acquire_open(epochs, sender->tenant, sender->service, sender->now_ms, &epoch));
    TRY(encode_upload(batch, epoch, upload, split));
    added.epoch = TAKE(epoch);
    batch->uploads.items[batch->uploads.len++] = added;
    return NULL;
}

void batch_destroy(struct batch *batch)
{
    if (!batch)
        return;
    vec_each (upload, &batch->uploads)
        epoch_put(upload->epoch);
    vec_deinit(&batch->uploads);
    vec_deinit(&batch->profiles);
    map_deinit(&batch->services);
    buf_deinit(&batch->vectors);
    arena_deinit(&batch->arena);
    free(batch);
}
