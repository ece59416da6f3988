#include "store/intake.h"

#include <inttypes.h>
#include <semaphore.h>

#include "base/clock.h"
#include "store/folder.h"
#include "store/internal.h"
#include "store/limits.h"
#include "store/tenant_name.h"

static struct sender sender_of(const struct intake *intake, const char *service)
{
    return (struct sender){intake->tenant, service, intake->store->options.now_ns() / NS_PER_MS};
}

static struct pyro_error *refuse(const struct intake *intake, const struct sender *sender,
                                 enum store_event event, struct pyro_error *why)
{
    if (why)
        report(&intake->store->reports, sender, event, pyro_error_message(why));
    return why;
}

static struct pyro_error *check_new_batch(const struct intake *intake)
{
    TRY(tenant_name_check(intake->tenant));
    const struct store *store = intake->store;
    TRY(error_advise(folder_check_space(store->folder, store->options.min_free_percent),
                     "free some, or lower --retention; try again later"));
    return writer_check_room(store->writer);
}

// An old time may be history that is being imported. One in the future can only be wrong.
static struct pyro_error *check_time(int64_t time_ns, int64_t now_ms, int64_t retention_ms,
                                     struct remarks *remarks)
{
    if (time_ns < 0)
        return error_new(PYRO_ERROR_INVALID,
                         "the profile's time is before 1970; check the client's clock");
    int64_t ahead_ms = time_ns ? time_ns / NS_PER_MS - now_ms : 0;
    if (ahead_ms > LIMIT_FUTURE_MINUTES * MS_PER_MINUTE)
        return error_new(PYRO_ERROR_INVALID,
                         "the profile's time is %" PRId64 " minutes in the future, and the limit "
                         "is %d; check the client's clock",
                         ahead_ms / MS_PER_MINUTE, LIMIT_FUTURE_MINUTES);
    if (retention_ms && ahead_ms < -retention_ms)
        remark(remarks, STORE_OLD_TIME,
               "its time is %" PRId64 " hours ago, which is past --retention, so it is kept for "
               "only %" PRId64 " minutes; unless this is an import, check the client's clock",
               -ahead_ms / MS_PER_HOUR, retention_ms / RETENTION_PER_GRACE / MS_PER_MINUTE);
    else if (ahead_ms < -MS_PER_DAY)
        remark(remarks, STORE_OLD_TIME,
               "its time is %" PRId64 " days ago; unless this is an import, check the client's "
               "clock",
               -ahead_ms / MS_PER_DAY);
    return NULL;
}

static struct pyro_error *add_to_batch(struct intake *intake, const struct store_upload *upload,
                                       struct split *split)
{
    if (!intake->batch) {
        TRY(check_new_batch(intake));
        intake->batch = batch_create();
    }
    struct batch *batch = intake->batch;
    if (!batch)
        return error_no_memory();
    split->usage = &batch->usage;
    split->arena = &batch->arena;
    TRY(split_upload(split, upload));
    if (split->series.len)
        TRY(batch_add(batch, &intake->store->epochs, upload, split));
    batch->tally.events[STORE_ACCEPTED]++;
    batch->tally.received_bytes += upload->body_len;
    batch->tally.samples += split->samples.len;
    return NULL;
}

static enum store_event event_of(const struct pyro_error *refusal)
{
    switch ((int)pyro_error_code(refusal)) {
    case ERROR_EXHAUSTED:
        return STORE_REFUSED_SERIES;
    case PYRO_ERROR_UNAVAILABLE:
        return STORE_REFUSED_DISK;
    default:
        return STORE_REFUSED_INVALID;
    }
}

struct pyro_error *intake_add(struct intake *intake, const struct store_upload *upload)
{
    struct store *store = intake->store;
    AUTO(split_deinit)
    struct split split = {
        .options = &store->options,
        .active = &store->active,
        .sender = sender_of(intake, series_labels_get(upload->labels, LABEL_SERVICE)),
    };
    TRY(refuse(intake, &split.sender, STORE_REFUSED_CLOCK,
               check_time(upload->time_ns, split.sender.now_ms, store->options.retention_ms,
                          &split.remarks)));
    struct pyro_error *error = add_to_batch(intake, upload, &split);
    if (error)
        return refuse(intake, &split.sender, event_of(error), error);
    report_remarks(&store->reports, &split.sender, &split.remarks);
    return NULL;
}

struct pyro_error *intake_refuse(const struct intake *intake, struct pyro_error *why)
{
    struct sender sender = sender_of(intake, "");
    bool is_busy = why && (int)pyro_error_code(why) == ERROR_EXHAUSTED;
    return refuse(intake, &sender, is_busy ? STORE_REFUSED_BUSY : STORE_REFUSED_INVALID, why);
}

void intake_submit(struct intake *intake, store_done_fn *done, void *context)
{
    if (!intake->batch) {
        done(context, NULL);
        return;
    }
    intake->batch->done = done;
    intake->batch->context = context;
    writer_enqueue(intake->store->writer, TAKE(intake->batch));
}

struct outcome {
    sem_t is_known;
    struct pyro_error *error;
};

static void keep_outcome(void *context, struct pyro_error *error)
{
    struct outcome *outcome = context;
    outcome->error = error;
    sem_post(&outcome->is_known);
}

struct pyro_error *intake_commit(struct intake *intake)
{
    struct outcome outcome = {0};
    sem_init(&outcome.is_known, 0, 0);
    intake_submit(intake, keep_outcome, &outcome);
    while (sem_wait(&outcome.is_known))
        continue; // interrupted by a signal
    sem_destroy(&outcome.is_known);
    return outcome.error;
}

void intake_deinit(struct intake *intake)
{
    batch_destroy(TAKE(intake->batch));
}
