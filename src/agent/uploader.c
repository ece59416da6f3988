#include "agent/uploader.h"

#include <pthread.h>
#include <string.h>

#include "agent/push_request.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/vec.h"
#include "net/http_client.h"

enum {
    QUEUE_BYTES = 8 << 20,
    LONGEST_REPLY = 1 << 20
};

#define FIRST_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (30 * NS_PER_SEC)

// How long a flush may keep a program from ending: less when the server is already in trouble.
#define FLUSH_IN_OUTAGE_NS (500 * NS_PER_MS)

struct uploader {
    struct remote remote;
    int64_t request_timeout_ns;
    uint32_t max_threads;
    const struct log *log;
    atomic_bool stopping;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    VEC(pthread_t) threads;
    VEC(struct buf) queue; // oldest first
    size_t queued_bytes, in_flight;

    int64_t pause_ns, resume_ns; // an outage lasts while `pause_ns` is not 0
    uint64_t failures;
    size_t dropped;     // in this outage
    int refused_status; // the last refusal that was logged
};

struct pyro_error *uploader_create(const struct uploader_options *options, const struct log *log,
                                   struct uploader **out)
{
    struct uploader *uploader = calloc(1, sizeof *uploader);
    if (!uploader)
        return error_no_memory();
    pthread_mutex_init(&uploader->lock, NULL);
    pthread_cond_init(&uploader->changed, NULL);
    uploader->request_timeout_ns = options->request_timeout_ns;
    uploader->max_threads = MAX(1, options->max_threads);
    uploader->log = log;
    struct pyro_error *error = remote_init(&uploader->remote, &options->server);
    if (error)
        uploader_destroy(uploader);
    else
        *out = uploader;
    return error;
}

const char *uploader_url(const struct uploader *uploader)
{
    return uploader->remote.shown_url;
}

static void wait_until(struct uploader *uploader, int64_t deadline_ns)
{
    struct timespec deadline = timespec_of_ns(deadline_ns);
    pthread_cond_clockwait(&uploader->changed, &uploader->lock, CLOCK_MONOTONIC, &deadline);
}

static struct buf dequeue(struct uploader *uploader)
{
    struct buf body = uploader->queue.items[0];
    vec_splice(&uploader->queue, 0, 1, 0);
    uploader->queued_bytes -= body.cap;
    return body;
}

static void enqueue(struct uploader *uploader, size_t at, struct buf *body)
{
    if (!vec_splice(&uploader->queue, at, 0, 1)) {
        uploader->dropped++;
        return;
    }
    uploader->queued_bytes += body->cap;
    uploader->queue.items[at] = *body;
    *body = (struct buf){0};
    for (; uploader->queued_bytes > QUEUE_BYTES && uploader->queue.len > 1; uploader->dropped++)
        free(dequeue(uploader).data);
}

// An error of code PYRO_ERROR_UNAVAILABLE is worth another try.
static struct pyro_error *post(struct uploader *uploader, struct http_client **client,
                               const struct buf *body, int *status)
{
    if (!*client)
        TRY(http_client_create(client));
    AUTO(buf_deinit) struct buf reply = {0};
    struct http_call call = {
        .url = uploader->remote.push_url,
        .headers = uploader->remote.headers.items,
        .body = body->data,
        .body_len = body->len,
        .timeout_ns = uploader->request_timeout_ns,
        .cancel = &uploader->stopping,
        .reply = &reply,
        .reply_limit = LONGEST_REPLY,
    };
    TRY(http_client_call(*client, &call, status));
    if (*status / 100 == 2)
        return NULL;
    bool passing = *status == 408 || *status == 429 || (*status >= 500 && *status != 501);
    return error_new(passing ? PYRO_ERROR_UNAVAILABLE : PYRO_ERROR_INVALID, "status %d%s%.200s",
                     *status, reply.len ? ": " : "", buf_str(&reply));
}

static void note_outage(struct uploader *uploader, const char *cause)
{
    log_at(uploader->log, uploader->pause_ns ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
           "cannot upload to %s: %s; profiles are kept and retried while the program runs; check "
           "that a server is running there",
           uploader->remote.shown_url, cause);
    uploader->pause_ns = MIN(MAX(2 * uploader->pause_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
    // A fleet that lost its server at one moment should not come back at one moment.
    int64_t now_ns = clock_monotonic_ns(), half = uploader->pause_ns / 2;
    uploader->resume_ns = now_ns + half + (int64_t)(hash_u64((uint64_t)now_ns) % (uint64_t)half);
    uploader->failures++;
}

static void note_refusal(struct uploader *uploader, int status, const char *cause)
{
    const char *remedy = status == 401 || status == 403       ? "; check the auth token"
                         : status == 404 || status / 100 == 3 ? "; check the server address"
                                                              : "";
    log_at(uploader->log, status == uploader->refused_status ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
           "%s refused a profile: %s%s", uploader->remote.shown_url, cause, remedy);
    uploader->refused_status = status;
}

static void note_delivery(struct uploader *uploader)
{
    if (uploader->dropped)
        log_warn(uploader->log,
                 "uploads to %s work again; %zu older profiles did not fit the queue",
                 uploader->remote.shown_url, uploader->dropped);
    else if (uploader->pause_ns)
        log_info(uploader->log, "uploads to %s work again", uploader->remote.shown_url);
    uploader->pause_ns = uploader->resume_ns = 0;
    uploader->dropped = 0;
}

// Called with the lock held, and drops it while the request is under way.
static void send_oldest(struct uploader *uploader, struct http_client **client)
{
    AUTO(buf_deinit) struct buf body = dequeue(uploader);
    uploader->in_flight++;
    pthread_mutex_unlock(&uploader->lock);
    int status = -1;
    AUTO(error_release) struct pyro_error *error = post(uploader, client, &body, &status);
    pthread_mutex_lock(&uploader->lock);
    uploader->in_flight--;

    if (!error) {
        note_delivery(uploader);
    } else if (pyro_error_code(error) == PYRO_ERROR_UNAVAILABLE) {
        // The same bytes go again, which is how the server knows a retry and counts it once.
        enqueue(uploader, 0, &body);
        note_outage(uploader, pyro_error_message(error));
    } else {
        note_refusal(uploader, status, pyro_error_message(error));
    }
    pthread_cond_broadcast(&uploader->changed);
}

static void *send_until_stopped(void *argument)
{
    struct uploader *uploader = argument;
    AUTO(http_client_release) struct http_client *client = NULL;
    pthread_mutex_lock(&uploader->lock);
    while (!atomic_load(&uploader->stopping)) {
        // In an outage, one request at a time finds out whether it is over.
        if (!uploader->queue.len || (uploader->pause_ns && uploader->in_flight))
            pthread_cond_wait(&uploader->changed, &uploader->lock);
        else if (clock_monotonic_ns() < uploader->resume_ns)
            wait_until(uploader, uploader->resume_ns);
        else
            send_oldest(uploader, &client);
    }
    pthread_mutex_unlock(&uploader->lock);
    return NULL;
}

static void add_thread_if_needed(struct uploader *uploader)
{
    size_t count = uploader->threads.len;
    if (count >= MIN(uploader->max_threads, uploader->in_flight + uploader->queue.len) ||
        !vec_reserve(&uploader->threads, 1))
        return;
    int errnum =
        pthread_create(&uploader->threads.items[count], NULL, send_until_stopped, uploader);
    if (!errnum)
        uploader->threads.len++;
    else if (!count)
        note_outage(uploader, "no thread could be started");
}

void uploader_send(struct uploader *uploader, struct buf *body)
{
    pthread_mutex_lock(&uploader->lock);
    enqueue(uploader, uploader->queue.len, body);
    add_thread_if_needed(uploader);
    pthread_cond_broadcast(&uploader->changed);
    pthread_mutex_unlock(&uploader->lock);
}

void uploader_flush(struct uploader *uploader, int64_t timeout_ns)
{
    pthread_mutex_lock(&uploader->lock);
    int64_t start_ns = clock_monotonic_ns();
    uint64_t failures = uploader->failures;
    uploader->resume_ns = 0;
    pthread_cond_broadcast(&uploader->changed);
    while ((uploader->queue.len || uploader->in_flight) && uploader->failures == failures) {
        int64_t deadline_ns =
            start_ns + (uploader->pause_ns ? MIN(FLUSH_IN_OUTAGE_NS, timeout_ns) : timeout_ns);
        if (clock_monotonic_ns() >= deadline_ns)
            break;
        wait_until(uploader, deadline_ns);
    }
    pthread_mutex_unlock(&uploader->lock);
}

void uploader_destroy(struct uploader *uploader)
{
    if (!uploader)
        return;
    pthread_mutex_lock(&uploader->lock);
    atomic_store(&uploader->stopping, true);
    pthread_cond_broadcast(&uploader->changed);
    pthread_mutex_unlock(&uploader->lock);
    vec_each (thread, &uploader->threads)
        pthread_join(*thread, NULL);
    vec_each (body, &uploader->queue)
        buf_deinit(body);
    vec_deinit(&uploader->queue);
    vec_deinit(&uploader->threads);
    remote_deinit(&uploader->remote);
    pthread_cond_destroy(&uploader->changed);
    pthread_mutex_destroy(&uploader->lock);
    free(uploader);
}
