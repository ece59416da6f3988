#include "scrape/digester.h"

#include <string.h>

#include "format/gzip.h"
#include "format/pprof.h"
#include "store/intake.h"

enum {
    MAX_RUNNING_BATCHES = 4,
    BATCH_REPLIES = 64,
    BATCH_BYTES = 256 << 10,
    MAX_WAITING_BYTES = 256 << 20
};

struct batch_work {
    uv_work_t work;
    struct digester *digester;
    struct reply *replies; // of one tenant
};

static struct pyro_error *decode(const struct buf *body, size_t limit, struct pyro_profile **out)
{
    if (!body->len)
        return error_new(PYRO_ERROR_CORRUPT, "it is empty");
    if (!gzip_detect(body->data, body->len))
        return pprof_read(body->data, body->len, out);
    AUTO(buf_deinit) struct buf content = {0};
    struct pyro_error *error = gzip_decompress(body->data, body->len, limit, &content);
    if (error && pyro_error_code(error) == PYRO_ERROR_LIMIT)
        return error_advise(error, "raise --max-decoded-mib");
    return error ?: pprof_read(content.data, content.len, out);
}

static bool is_cumulative(const struct profile_config *config, const char *type)
{
    vec_each (rule, &config->sample_types)
        if (!strcmp(rule->type, type))
            return rule->is_cumulative;
    return cumulative_by_default(type);
}

static struct pyro_error *subtract_baseline(const struct reply *reply, struct pyro_profile *profile)
{
    AUTO_FREE bool *columns = calloc(profile->types.len + 1, sizeof *columns);
    if (!columns)
        return error_no_memory();
    for (size_t i = 0; i < profile->types.len; i++)
        columns[i] = is_cumulative(reply->profile->config,
                                   profile_string(profile, profile->types.items[i].type));
    return cumulative_advance(reply->baseline, profile, columns);
}

static struct pyro_error *add_reply(struct intake *intake, const struct reply *reply, size_t limit)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    struct pyro_error *error = decode(&reply->body, limit, &profile);
    if (!profile)
        return intake_refuse(intake, error_wrap(error, "reading the reply as pprof"));
    TRY(reply->profile->is_delta ? NULL : subtract_baseline(reply, profile));
    if (!reply->profile->is_timed) // its own is 0, or the age of the process
        profile->duration_ns = reply->target->interval_ns;

    AUTO(label_set_deinit) struct label_set labels = {0};
    label_set_put_all(&labels, &reply->target->labels);
    label_set_put(&labels, LABEL_NAME, reply->profile->config->series_name);
    TRY(label_set_error(&labels));
    return intake_add(intake, &(struct store_upload){.labels = {labels.list.items, labels.list.len},
                                                     .profile = profile,
                                                     .time_ns = reply->start_ns});
}

static void digest_batch(uv_work_t *work)
{
    struct batch_work *batch = CONTAINER_OF(work, struct batch_work, work);
    AUTO(intake_deinit) struct intake intake = {batch->digester->store, batch->replies->tenant};
    for (struct reply *reply = batch->replies; reply; reply = reply->next)
        reply->error = add_reply(&intake, reply, batch->digester->max_decoded_bytes);
    AUTO(error_release) struct pyro_error *error = intake_commit(&intake);
    for (struct reply *reply = batch->replies; error && reply; reply = reply->next)
        if (!reply->error)
            reply->error = error_new(pyro_error_code(error), "%s", pyro_error_message(error));
}

static void report(struct reply *replies)
{
    for (struct reply *next; replies; replies = next) {
        next = replies->next;
        replies->on_done(replies);
    }
}

// Takes the first reply that waits, and later ones of its tenant.
static struct reply *take_batch(struct digester *digester)
{
    const char *tenant = digester->first->tenant;
    struct reply *taken = NULL, **end = &taken, **link = &digester->first, *last_left = NULL;
    for (size_t count = 0, bytes = 0; *link && count < BATCH_REPLIES && bytes < BATCH_BYTES;) {
        struct reply *reply = *link;
        if (strcmp(reply->tenant, tenant) != 0) {
            last_left = reply;
            link = &reply->next;
            continue;
        }
        *link = TAKE(reply->next);
        *end = reply;
        end = &reply->next;
        count++;
        bytes += reply->body.len;
        digester->waiting_bytes -= reply->body.len;
    }
    if (!*link)
        digester->last = last_left;
    return taken;
}

static void start_batches(struct digester *digester);

static void end_batch(uv_work_t *work, int status)
{
    (void)status;
    AUTO_FREE struct batch_work *batch = CONTAINER_OF(work, struct batch_work, work);
    batch->digester->running_batches--;
    report(batch->replies);
    start_batches(batch->digester);
}

static void start_batches(struct digester *digester)
{
    while (digester->first && digester->running_batches < MAX_RUNNING_BATCHES) {
        struct batch_work *batch = calloc(1, sizeof *batch);
        if (!batch)
            return; // the next reply tries again
        batch->digester = digester;
        batch->replies = take_batch(digester);
        digester->running_batches++;
        uv_queue_work(digester->loop, &batch->work, digest_batch, end_batch);
    }
}

void digester_submit(struct digester *digester, struct reply *reply)
{
    if (digester->waiting_bytes > MAX_WAITING_BYTES) {
        reply->error =
            error_new(PYRO_ERROR_UNAVAILABLE, "over %d MiB of scraped profiles wait to be stored",
                      MAX_WAITING_BYTES >> 20);
        reply->on_done(reply);
        return;
    }
    *(digester->last ? &digester->last->next : &digester->first) = reply;
    digester->last = reply;
    digester->waiting_bytes += reply->body.len;
    start_batches(digester);
}

void digester_stop(struct digester *digester)
{
    for (struct reply *reply = digester->first; reply; reply = reply->next)
        reply->error = error_new(PYRO_ERROR_UNAVAILABLE, "the server is stopping");
    digester->last = NULL;
    report(TAKE(digester->first));
}
