#include "store/batch.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "store/limits.h"
#include "store/split.h"

typedef VEC(struct split) split_list;

static void split_list_deinit(split_list *splits)
{
    vec_each (split, splits)
        split_deinit(split);
    vec_deinit(splits);
}

static struct pyro_error *check_tenant(const char *tenant)
{
    size_t len = strlen(tenant);
    if (len && len <= LIMIT_TENANT_BYTES && utf8_valid(tenant, len))
        return NULL;
    return error_new(PYRO_ERROR_INVALID, "a tenant's name must be 1 to %d bytes of UTF-8",
                     LIMIT_TENANT_BYTES);
}

static struct pyro_error *check_time(int64_t time_ns, int64_t now_ms)
{
    if (time_ns < 0)
        return error_new(PYRO_ERROR_INVALID,
                         "the profile's time is before 1970; check the client's clock");
    int64_t ahead_ms = time_ns / NS_PER_MS - now_ms;
    if (ahead_ms > LIMIT_FUTURE_MINUTES * 60000)
        return error_new(PYRO_ERROR_INVALID,
                         "the profile's time is %" PRId64 " minutes in the future, and the limit "
                         "is %d; check the client's clock",
                         ahead_ms / 60000, LIMIT_FUTURE_MINUTES);
    return NULL;
}

static struct pyro_error *make_key(const char *tenant, const struct store_upload *upload,
                                   const struct split *split, struct upload_key *out)
{
    XXH128_hash_t hash = XXH3_128bits(upload->body, upload->body_len);
    AUTO(buf_deinit) struct buf identity = {0};
    buf_u64le(&identity, hash.low64);
    buf_u64le(&identity, hash.high64);
    buf_append(&identity, tenant, strlen(tenant) + 1);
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
    vector_pack(&entries, &batch->vectors);
    encoded.vector_len = batch->vectors.len - encoded.vector_at;
    batch->bytes += sizeof encoded + series->labels_len + encoded.vector_len;
    return vec_push(&batch->profiles, encoded) ? buf_error(&batch->vectors) : error_no_memory();
}

static struct pyro_error *encode_upload(struct batch *batch, struct epochs *epochs,
                                        const char *tenant, const struct store_upload *upload,
                                        const struct split *split, int64_t now_ms)
{
    AUTO_FREE uint32_t *stack_ids =
        calloc(intern_count(&upload->profile->stacks), sizeof(uint32_t));
    if (!stack_ids || !vec_resize(&batch->uploads, batch->uploads.len + 1))
        return error_no_memory();
    struct batch_upload *encoded = &batch->uploads.items[batch->uploads.len - 1];
    encoded->first_profile = batch->profiles.len;
    encoded->profile_count = split->series.len;
    encoded->has_key = upload->time_ns && upload->body;
    if (encoded->has_key)
        TRY(make_key(tenant, upload, split, &encoded->key));

    const char *service = series_labels_get(label_list_view(&split->labels), LABEL_SERVICE);
    TRY(epochs_acquire_open(epochs, tenant, service, now_ms, &encoded->epoch));
    TRY(epoch_add_stacks(encoded->epoch, upload->profile, split->stack_is_used, stack_ids));
    struct encoding encoding = {upload->profile, split, encoded->epoch, stack_ids,
                                upload->time_ns ? upload->time_ns / NS_PER_MS : now_ms};
    vec_each (series, &split->series)
        TRY(encode_series(batch, &encoding, series));
    return NULL;
}

struct pyro_error *batch_create(struct epochs *epochs, const char *tenant,
                                const struct store_upload *uploads, size_t count, int64_t now_ms,
                                struct batch **out)
{
    TRY(check_tenant(tenant));
    AUTO(batch_release) struct batch *batch = calloc(1, sizeof *batch);
    AUTO(split_list_deinit) split_list splits = {0};
    if (!batch || !vec_resize(&splits, count))
        return error_no_memory();
    struct batch_usage usage = {0};
    for (size_t i = 0; i < count; i++) {
        TRY(check_time(uploads[i].time_ns, now_ms));
        TRY(split_upload(&splits.items[i], &uploads[i], &usage, &batch->arena));
    }
    batch->bytes = sizeof *batch;
    for (size_t i = 0; i < count; i++)
        if (splits.items[i].series.len)
            TRY(encode_upload(batch, epochs, tenant, &uploads[i], &splits.items[i], now_ms));
    *out = TAKE(batch);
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
    buf_deinit(&batch->vectors);
    arena_deinit(&batch->arena);
    free(batch);
}
