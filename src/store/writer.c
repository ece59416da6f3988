#include "store/writer.h"

#include "base/clock.h"
#include "base/thread.h"
#include "store/internal.h"

// A commit costs as much CPU time as an upload does. So when uploads have been seen to overlap, the
// writer waits for more of them, for as long as they keep coming.
struct pace {
    size_t enough_batches;
    int64_t gap_ms, longest_ms;
};

// A bucket charges for each object.
static const struct pace FOR_DISK = {12, 5, 55}, FOR_BUCKET = {128, 100, 250};

struct writer {
    struct journal journal;
    const struct store_options *options;
    struct reports *reports;
    const char *store_name;
    struct pace pace;
    pthread_t thread;
    bool has_company; // the last commit was shared, or an upload had to wait for it
    bool is_failing;  // so that a spell of failures is logged once

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t has_work;
    struct batch_queue queue;
    size_t queued_count;
    size_t queued_bytes; // includes the batches that are being written
    bool is_stopping;
};

static void linger(struct writer *writer)
{
    const struct pace *pace = &writer->pace;
    int64_t latest_ns = clock_monotonic_ns() + pace->longest_ms * NS_PER_MS;
    for (size_t seen = 0;
         seen < writer->queued_count && writer->queued_count < pace->enough_batches;) {
        seen = writer->queued_count;
        int64_t until_ns = clock_monotonic_ns() + pace->gap_ms * NS_PER_MS;
        struct timespec until = timespec_of_ns(MIN(until_ns, latest_ns));
        if (!writer->is_stopping)
            pthread_cond_clockwait(&writer->has_work, &writer->lock, CLOCK_MONOTONIC, &until);
    }
}

// Waits for batches and takes them all. False when there will be no more.
static bool take_batches(struct writer *writer, struct batch_queue *out)
{
    pthread_mutex_lock(&writer->lock);
    writer->has_company |= writer->queued_count > 0;
    while (!writer->queued_count && !writer->is_stopping)
        pthread_cond_wait(&writer->has_work, &writer->lock);
    if (writer->has_company)
        linger(writer);
    writer->has_company = writer->queued_count > 1;
    writer->queued_count = 0;
    STAILQ_CONCAT(out, &writer->queue);
    pthread_mutex_unlock(&writer->lock);
    return !STAILQ_EMPTY(out);
}

static void log_outcome(struct writer *writer, const struct pyro_error *err)
{
    const struct store_options *options = writer->options;
    if (err && !writer->is_failing)
        log_error(options->log, "refusing uploads until %s can be written again: %s",
                  writer->store_name, pyro_error_message(err));
    if (!err && writer->is_failing)
        log_info(options->log, "storing uploads again");
    writer->is_failing = err != NULL;
}

static void complete(struct writer *writer, struct batch *batch, const struct pyro_error *err)
{
    store_done_fn *done = batch->done;
    void *context = batch->context;
    pthread_mutex_lock(&writer->lock);
    writer->queued_bytes -= batch->bytes;
    pthread_mutex_unlock(&writer->lock);
    struct store_stats failed = {.events[STORE_REFUSED_DISK] = batch->tally.events[STORE_ACCEPTED]};
    reports_add(writer->reports, err ? &failed : &batch->tally);
    batch_destroy(batch);
    done(context, err ? error_new(PYRO_ERROR_UNAVAILABLE, "storing the upload: %s; try again later",
                                  pyro_error_message(err))
                      : NULL);
}

static void *run(void *argument)
{
    struct writer *writer = argument;
    struct batch_queue group = STAILQ_HEAD_INITIALIZER(group);
    while (take_batches(writer, &group)) {
        AUTO(error_release)
        struct pyro_error *err =
            journal_write(&writer->journal, &group, writer->options->now_ns() / NS_PER_MS);
        log_outcome(writer, err);
        while (!STAILQ_EMPTY(&group)) {
            struct batch *batch = STAILQ_FIRST(&group);
            STAILQ_REMOVE_HEAD(&group, queue);
            complete(writer, batch, err);
        }
    }
    return NULL;
}

struct pyro_error *writer_create(struct store *store, struct writer **out)
{
    AUTO_FREE struct writer *writer = malloc(sizeof *writer);
    if (!writer)
        return error_no_memory();
    *writer = (struct writer){
        .journal = {store->catalog, store->blobs, store->options.retention_ms},
        .options = &store->options,
        .reports = &store->reports,
        .store_name = store->name,
        .pace = store->blobs->is_remote ? FOR_BUCKET : FOR_DISK,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
        .queue = STAILQ_HEAD_INITIALIZER(writer->queue),
    };
    // A disk that takes no writes can still answer queries, and the next write tries this again.
    AUTO(error_release) struct pyro_error *err = journal_recover(&writer->journal);
    log_outcome(writer, err);
    // With every signal blocked, SIGXFSZ is a plain error.
    TRY(thread_start("store-writer", run, writer, &writer->thread));
    *out = TAKE(writer);
    return NULL;
}

void writer_destroy(struct writer *writer)
{
    if (!writer)
        return;
    pthread_mutex_lock(&writer->lock);
    writer->is_stopping = true;
    pthread_cond_signal(&writer->has_work);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    pthread_cond_destroy(&writer->has_work);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

size_t writer_queued_bytes(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    size_t bytes = writer->queued_bytes;
    pthread_mutex_unlock(&writer->lock);
    return bytes;
}

struct pyro_error *writer_check_room(struct writer *writer)
{
    bool is_full = writer_queued_bytes(writer) >= writer->options->queue_bytes;
    return is_full ? error_new(PYRO_ERROR_UNAVAILABLE,
                               "uploads arrive faster than they can be stored; try again later")
                   : NULL;
}

void writer_enqueue(struct writer *writer, struct batch *batch)
{
    pthread_mutex_lock(&writer->lock);
    writer->queued_bytes += batch->bytes;
    STAILQ_INSERT_TAIL(&writer->queue, batch, queue);
    if (++writer->queued_count == 1 || writer->queued_count == writer->pace.enough_batches)
        pthread_cond_signal(&writer->has_work);
    pthread_mutex_unlock(&writer->lock);
}
