// PusherService: a batch of pprof profiles with their labels, stored whole or not at all.
#include "format/pprof.h"
#include "push/v1/push.pb-c.h"
#include "server/route.h"
#include "server/upload.h"
#include "store/store.h"

// Even an empty profile takes several kilobytes once it is read.
#define MAX_PROFILES 10000

struct batch {
    VEC(struct store_upload) uploads; // the profiles are ours
    size_t decoded_bytes, max_decoded_bytes;
    size_t profile_count; // the empty ones too
};

static void batch_deinit(struct batch *batch)
{
    vec_each (upload, &batch->uploads)
        profile_destroy((struct pyro_profile *)upload->profile);
    vec_deinit(&batch->uploads);
}

static struct pyro_error *add_profile(struct batch *batch, struct series_labels labels,
                                      ProtobufCBinaryData raw)
{
    if (++batch->profile_count > MAX_PROFILES)
        return error_new(PYRO_ERROR_LIMIT, "a request may hold at most %d profiles", MAX_PROFILES);
    AUTO(buf_deinit) struct buf content = {0};
    size_t room = batch->max_decoded_bytes - batch->decoded_bytes;
    struct pyro_error *error = upload_inflate(raw.data, raw.len, room, &content);
    if (error && pyro_error_code(error) == PYRO_ERROR_LIMIT)
        return error_advise(error, "keep a request's profiles under %zu bytes in all",
                            batch->max_decoded_bytes);
    TRY(error);
    batch->decoded_bytes += content.len;
    if (!content.len)
        return NULL;

    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(pprof_read(content.data, content.len, &profile));
    if (!vec_reserve(&batch->uploads, 1))
        return error_no_memory();
    struct store_upload upload = {
        .labels = labels, .time_ns = profile->time_ns, .body = raw.data, .body_len = raw.len};
    upload.profile = TAKE(profile);
    batch->uploads.items[batch->uploads.len++] = upload;
    return NULL;
}

static struct pyro_error *add_series(struct batch *batch, const Push__V1__RawProfileSeries *series,
                                     struct arena *arena)
{
    struct series_label *labels = arena_array(arena, struct series_label, series->n_labels);
    if (!labels)
        return error_no_memory();
    for (size_t i = 0; i < series->n_labels; i++)
        labels[i] = (struct series_label){series->labels[i]->name, series->labels[i]->value};
    for (size_t i = 0; i < series->n_samples; i++)
        TRY(error_wrap(add_profile(batch, (struct series_labels){labels, series->n_labels},
                                   series->samples[i]->raw_profile),
                       "profile %zu", i + 1));
    return NULL;
}

static struct pyro_error *push(void *context, struct rpc_call *call, const void *message)
{
    struct server *server = context;
    const Push__V1__PushRequest *request = message;
    AUTO(batch_deinit) struct batch batch = {.max_decoded_bytes = server->max_decoded_bytes};
    for (size_t i = 0; i < request->n_series; i++)
        TRY(error_wrap(add_series(&batch, request->series[i], &call->arena), "series %zu", i + 1));
    if (!batch.profile_count)
        return error_new(PYRO_ERROR_INVALID, "the request holds no profiles");
    if (batch.uploads.len)
        TRY(store_write(server->store, call->http->tenant, batch.uploads.items, batch.uploads.len));
    Push__V1__PushResponse reply = PUSH__V1__PUSH_RESPONSE__INIT;
    return rpc_reply(call, &reply.base);
}

const struct route push_routes[] = {
    RPC_ROUTE("/push.v1.PusherService/Push", HTTP_LANE_WRITE, push__v1__push_request, push),
    {0},
};
