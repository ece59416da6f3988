// PusherService: a batch of pprof profiles with their labels. The good ones are stored even if
// others are not, and the reply is then the first error.
#include <string.h>

#include "format/pprof.h"
#include "push/v1/push.pb-c.h"
#include "server/route.h"
#include "server/upload.h"

#define MAX_PROFILES 10000
#define MAX_LABELS 1000000     // each counts once for every profile that has it
#define MAX_DAMAGED_STREAMS 16 // each can cost as much time as the whole request may
#define UUID_DIGITS 32

struct push {
    struct intake intake;
    size_t max_decoded_bytes;
    struct upload_turn turn; // for its largest profile, as they are read one at a time
    struct buf content;      // of the profiles so far
    size_t taken, damaged_streams;
    struct pyro_error *first_error;
    bool has_given_up;
};

static void push_deinit(struct push *push)
{
    intake_deinit(&push->intake);
    buf_deinit(&push->content);
    upload_turn_end(&push->turn);
    pyro_error_destroy(push->first_error);
}

// An empty one gives no profile.
static struct pyro_error *read_profile(struct push *push, ProtobufCBinaryData raw,
                                       struct pyro_profile **out)
{
    struct buf *content = &push->content;
    size_t start = content->len;
    struct pyro_error *error = upload_inflate(raw.data, raw.len, push->max_decoded_bytes, content)
                                   ?: upload_turn_take(&push->turn, content->len - start);
    if (error) {
        content->len = start;
        push->has_given_up = pyro_error_code(error) != PYRO_ERROR_CORRUPT ||
                             ++push->damaged_streams == MAX_DAMAGED_STREAMS;
        return error;
    }
    return content->len > start
               ? pprof_read_unmerged(content->data + start, content->len - start, out)
               : NULL;
}

static struct pyro_error *add_profile(struct push *push, struct series_labels labels,
                                      const Push__V1__RawSample *sample)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(intake_refuse(&push->intake, read_profile(push, sample->raw_profile, &profile)));
    if (!profile)
        return NULL;
    struct store_upload upload = {
        .labels = labels,
        .profile = profile,
        .time_ns = profile->time_ns,
        .body = sample->raw_profile.data,
        .body_len = sample->raw_profile.len,
        .id = strlen(sample->id) >= UUID_DIGITS ? sample->id : NULL,
    };
    return intake_add(&push->intake, &upload);
}

// Returns only the errors that are ours rather than a profile's. Those fail the whole request.
static struct pyro_error *add_series(struct push *push, const Push__V1__RawProfileSeries *series,
                                     size_t number)
{
    AUTO_FREE struct series_label *labels = calloc(series->n_labels + 1, sizeof *labels);
    if (!labels)
        return error_no_memory();
    for (size_t i = 0; i < series->n_labels; i++)
        labels[i] = (struct series_label){series->labels[i]->name, series->labels[i]->value};
    for (size_t i = 0; i < series->n_samples && !push->has_given_up; i++) {
        struct pyro_error *error =
            add_profile(push, (struct series_labels){labels, series->n_labels}, series->samples[i]);
        if (error && http_status_of(error) >= 500)
            return error;
        push->taken += !error;
        if (push->first_error)
            pyro_error_destroy(error);
        else
            push->first_error = error_wrap(error, "series %zu: profile %zu", number, i + 1);
    }
    return NULL;
}

static struct pyro_error *count_profiles(const Push__V1__PushRequest *request, size_t *count)
{
    size_t label_count = 0;
    for (size_t i = 0; i < request->n_series; i++) {
        *count += request->series[i]->n_samples;
        label_count += request->series[i]->n_samples * request->series[i]->n_labels;
    }
    if (!*count)
        return error_new(PYRO_ERROR_INVALID, "the request holds no profiles");
    if (*count > MAX_PROFILES || label_count > MAX_LABELS)
        return error_new(PYRO_ERROR_LIMIT,
                         "a request may hold at most %d profiles, with %d labels in all; send less "
                         "at a time",
                         MAX_PROFILES, MAX_LABELS);
    return NULL;
}

static struct pyro_error *serve_push(void *context, struct rpc_call *call, const void *message)
{
    struct server *server = context;
    const Push__V1__PushRequest *request = message;
    AUTO(push_deinit)
    struct push push = {
        {server->store, call->http->tenant}, server->max_decoded_bytes, {&server->upload_turns}};
    size_t count = 0;
    TRY(intake_refuse(&push.intake, count_profiles(request, &count)));
    for (size_t i = 0; i < request->n_series; i++)
        TRY(add_series(&push, request->series[i], i + 1));
    TRY(intake_commit(&push.intake));
    if (push.first_error && count > 1)
        return error_advise(TAKE(push.first_error), "stored %zu of the %zu profiles", push.taken,
                            count);
    TRY(TAKE(push.first_error));
    Push__V1__PushResponse reply = PUSH__V1__PUSH_RESPONSE__INIT;
    return rpc_reply(call, &reply.base);
}

const struct route push_routes[] = {
    RPC_ROUTE("/push.v1.PusherService/Push", HTTP_LANE_WRITE, push__v1__push_request, serve_push),
    {0},
};
