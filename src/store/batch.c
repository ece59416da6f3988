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
    uint32_t *stack_ids, *series_ids; // in the epoch
    struct stored_profile row, last_row;
    struct vector vector;
};

static void encoding_deinit(struct encoding *encoding)
{
    free(encoding->stack_ids);
    free(encoding->series_ids);
    vector_deinit(&encoding->vector);
}

// Returns by how much a series' values exceed those of the one before it, if that is the same whole
// number for all its samples. Otherwise 0.
static uint32_t find_scale(const struct encoding *upload, const struct split_series *series,
                           const struct stored_profile *before)
{
    if (series->group != series[-1].group || before->scale || before->total == INT64_MAX)
        return 0;
    int64_t scale = 0, scaled;
    for (size_t i = 0; i < series->sample_count; i++) {
        const struct split_sample *sample = &upload->split->samples.items[series->first_sample + i];
        const int64_t *values = profile_values(upload->profile, sample->index);
        int64_t unscaled = values[series[-1].column];
        scale = scale || !unscaled ? scale : values[series->column] / unscaled;
        if (__builtin_mul_overflow(unscaled, scale, &scaled) || scaled != values[series->column] ||
            (unscaled && !scale))
            return 0;
    }
    return scale > UINT32_MAX || __builtin_mul_overflow(before->total, scale, &scaled)
               ? 0
               : (uint32_t)scale;
}

static struct pyro_error *pack_series(struct encoding *upload, const struct split_series *series,
                                      struct buf *vectors, struct stored_profile *row)
{
    for (size_t i = 0; i < series->sample_count; i++) {
        const struct split_sample *sample = &upload->split->samples.items[series->first_sample + i];
        uint32_t stack = upload->stack_ids[profile_sample(upload->profile, sample->index)->stack];
        int64_t value = profile_values(upload->profile, sample->index)[series->column];
        row->total = add_saturating(row->total, value);
        if (value && !vector_push(&upload->vector, stack, value, &sample->ids))
            return error_no_memory();
    }
    row->at = vectors->len;
    vector_pack(&upload->vector, vectors);
    row->len = (uint32_t)(vectors->len - row->at);
    return buf_error(vectors);
}

static struct pyro_error *encode_series(struct batch *batch, struct encoding *upload, size_t index)
{
    const struct split_series *series = &upload->split->series.items[index];
    struct batch_profile encoded = {upload->row, upload->series_ids[index]};
    uint32_t scale = index ? find_scale(upload, series, &upload->last_row) : 0;
    if (scale) {
        encoded.row = upload->last_row;
        encoded.row.scale = scale;
        encoded.row.total *= scale;
    } else {
        TRY(pack_series(upload, series, &batch->vectors, &encoded.row));
    }
    upload->last_row = encoded.row;
    batch->bytes += sizeof encoded + series->labels_len + encoded.row.len;
    return vec_push(&batch->profiles, encoded) ? NULL : error_no_memory();
}

static struct pyro_error *add_to_epoch(struct epoch *epoch, struct encoding *upload)
{
    const struct split *split = upload->split;
    for (size_t i = 0; i < split->series.len; i++) {
        const struct split_series *series = &split->series.items[i];
        upload->series_ids[i] = intern_add(&epoch->series, series->labels, series->labels_len);
        if (upload->series_ids[i] == INTERN_NONE)
            return error_no_memory();
    }
    return dictionary_add_stacks(&epoch->dictionary, upload->profile, split->stack_is_used,
                                 split->options->max_stack_depth, upload->stack_ids);
}

static struct pyro_error *encode_upload(struct batch *batch, struct epoch *epoch,
                                        const struct store_upload *upload,
                                        const struct split *split)
{
    AUTO(encoding_deinit)
    struct encoding encoding = {
        upload->profile,
        split,
        calloc(intern_count(&upload->profile->stacks), sizeof(uint32_t)),
        calloc(split->series.len, sizeof(uint32_t)),
        {.time_ms = upload->time_ns ? upload->time_ns / NS_PER_MS : split->sender.now_ms,
         .duration_ns = MAX(upload->profile->duration_ns, 0),
         .source = source_of(upload->labels),
         .count = 1},
    };
    if (!encoding.stack_ids || !encoding.series_ids)
        return error_no_memory();
    pthread_rwlock_wrlock(&epoch->lock);
    struct pyro_error *error = add_to_epoch(epoch, &encoding);
    size_t bytes = dictionary_bytes(&epoch->dictionary) + intern_bytes(&epoch->series);
    pthread_rwlock_unlock(&epoch->lock);
    epoch_account(epoch, bytes, error ? epoch->epochs->epoch_bytes + 1 : 0, 0); // which closes it
    TRY(error);
    for (size_t i = 0; i < split->series.len; i++)
        TRY(encode_series(batch, &encoding, i));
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
    AUTO_FREE char *name = name_of_type(split->series.items->type);
    if (!name)
        return error_no_memory();
    AUTO(epoch_writing_release) struct epoch *epoch = NULL;
    TRY(epochs_begin_writing(epochs, (struct bundle_key){sender->tenant, sender->service, name},
                             sender->now_ms, &epoch));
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
        epoch_end_writing(upload->epoch);
    vec_deinit(&batch->uploads);
    vec_deinit(&batch->profiles);
    map_deinit(&batch->services);
    buf_deinit(&batch->vectors);
    arena_deinit(&batch->arena);
    free(batch);
}
