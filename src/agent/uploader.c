#include "agent/uploader.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/own_descriptors.h"
#include "base/thread.h"

enum {
    QUEUE_BYTES = 8 << 20,
    MESSAGE_BYTES = 16 << 10
};

#define FIRST_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (30 * NS_PER_SEC)

// A server that is already in trouble may keep a program from ending only this long.
#define FINISH_IN_OUTAGE_NS (500 * NS_PER_MS)

/** A thread. One that is dismissed in the middle of a request is left to end and free itself. */
struct sender {
    struct uploader *uploader;
    pthread_t thread;
    atomic_bool is_dismissed;
    bool is_busy;
};

/** What is forgotten when the uploader finishes. */
struct progress {
    VEC(struct sender *) senders;
    VEC(struct buf) queue; // oldest first
    size_t queued_bytes, in_flight;

    int64_t pause_ns, resume_ns; // an outage lasts while `pause_ns` is not 0
    uint64_t failures;
    size_t dropped;          // in this outage
    size_t lost;             // before it
    int refused_status;      // the last refusal that was logged
    struct pyro_error *last; // the latest failure
};

struct uploader {
    struct remote_server remote;
    int64_t request_timeout_ns;
    uint32_t max_threads;
    sem_t *has_messages;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    size_t users;        // the owner, and senders that were left to end
    struct buf messages; // each is its level, its text and a NUL
    struct progress now;
};

struct pyro_error *uploader_create(const struct uploader_options *options, sem_t *has_messages,
                                   struct uploader **out)
{
    struct uploader *uploader = malloc(sizeof *uploader);
    if (!uploader)
        return error_no_memory();
    *uploader = (struct uploader){.request_timeout_ns = options->request_timeout_ns,
                                  .max_threads = MAX(1, options->max_threads),
                                  .has_messages = has_messages,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER,
                                  .users = 1};
    struct pyro_error *error = remote_server_init(&uploader->remote, &options->server);
    if (error)
        uploader_destroy(uploader);
    else
        *out = uploader;
    return error;
}

void uploader_destroy(struct uploader *uploader)
{
    if (!uploader)
        return;
    pthread_mutex_lock(&uploader->lock);
    bool is_last = !--uploader->users;
    pthread_mutex_unlock(&uploader->lock);
    if (!is_last)
        return;
    remote_server_deinit(&uploader->remote);
    buf_deinit(&uploader->messages);
    pthread_cond_destroy(&uploader->changed);
    pthread_mutex_destroy(&uploader->lock);
    free(uploader);
}

const char *uploader_url(const struct uploader *uploader)
{
    return uploader->remote.shown_url;
}

PRINTF_LIKE(3, 4)
static void say(struct uploader *uploader, enum log_level level, const char *format, ...)
{
    if (uploader->messages.len > MESSAGE_BYTES)
        return;
    char line[1024] = {(char)('0' + level)};
    va_list args;
    va_start(args, format);
    vsnprintf(line + 1, sizeof line - 1, format, args);
    va_end(args);
    buf_append(&uploader->messages, line, strlen(line) + 1);
    sem_post(uploader->has_messages);
}

void uploader_log(struct uploader *uploader, const struct log *log)
{
    pthread_mutex_lock(&uploader->lock);
    AUTO(buf_deinit) struct buf messages = uploader->messages;
    uploader->messages = (struct buf){0};
    pthread_mutex_unlock(&uploader->lock);
    const char *text = (const char *)messages.data;
    for (size_t at = 0; at < messages.len; at += strlen(text + at) + 1)
        log_at(log, (enum log_level)(text[at] - '0'), "%s", text + at + 1);
}

static void wait_until(struct uploader *uploader, int64_t deadline_ns)
{
    struct timespec deadline = timespec_of_ns(deadline_ns);
    pthread_cond_clockwait(&uploader->changed, &uploader->lock, CLOCK_MONOTONIC, &deadline);
}

static struct buf dequeue(struct progress *now)
{
    struct buf body = now->queue.items[0];
    vec_splice(&now->queue, 0, 1, 0);
    now->queued_bytes -= body.cap;
    return body;
}

static void enqueue(struct progress *now, size_t at, struct buf *body)
{
    if (!vec_splice(&now->queue, at, 0, 1)) {
        now->dropped++;
        return;
    }
    now->queued_bytes += body->cap;
    now->queue.items[at] = *body;
    *body = (struct buf){0};
    for (; now->queued_bytes > QUEUE_BYTES && now->queue.len > 1; now->dropped++)
        free(dequeue(now).data);
}

static const char *keep_failure(struct progress *now, struct pyro_error *error)
{
    pyro_error_destroy(now->last);
    now->last = error;
    return pyro_error_message(error);
}

static void note_outage(struct uploader *uploader, struct pyro_error *error)
{
    struct progress *now = &uploader->now;
    say(uploader, now->pause_ns ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
        "cannot upload to %s: %s; profiles are kept and retried while the program runs; check "
        "that a server is running there",
        uploader_url(uploader), keep_failure(now, error));
    now->pause_ns = MIN(MAX(2 * now->pause_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
    // A fleet that lost its server at one moment should not come back at one moment.
    int64_t now_ns = clock_monotonic_ns(), half = now->pause_ns / 2;
    now->resume_ns = now_ns + half + (int64_t)(hash_u64((uint64_t)now_ns) % (uint64_t)half);
    now->failures++;
}

static void note_refusal(struct uploader *uploader, int status, struct pyro_error *error)
{
    struct progress *now = &uploader->now;
    const char *remedy = status == 401 || status == 403
                             ? "; check the auth token or password, and the tenant"
                         : status == 404 || status / 100 == 3 ? "; check the server address"
                                                              : "";
    say(uploader, status == now->refused_status ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
        "%s refused a profile: %s%s", uploader_url(uploader), keep_failure(now, error), remedy);
    now->refused_status = status;
    now->lost++;
}

static void note_delivery(struct uploader *uploader)
{
    struct progress *now = &uploader->now;
    if (now->dropped)
        say(uploader, LOG_LEVEL_WARN,
            "uploads to %s work again; %zu older ones did not fit the queue",
            uploader_url(uploader), now->dropped);
    else if (now->pause_ns)
        say(uploader, LOG_LEVEL_INFO, "uploads to %s work again", uploader_url(uploader));
    now->pause_ns = now->resume_ns = 0;
    now->lost += now->dropped;
    now->dropped = 0;
}

// Called with the lock held, and drops it while the request is under way.
static void send_oldest(struct sender *sender, struct remote_link *link, bool keeps_link)
{
    struct uploader *uploader = sender->uploader;
    AUTO(buf_deinit) struct buf body = dequeue(&uploader->now);
    uploader->now.in_flight++;
    sender->is_busy = true;
    pthread_mutex_unlock(&uploader->lock);
    int status = -1;
    struct pyro_error *error =
        remote_push(&uploader->remote, link, &body, uploader->request_timeout_ns,
                    &sender->is_dismissed, &status);
    if (!keeps_link)
        remote_link_deinit(link);
    pthread_mutex_lock(&uploader->lock);
    if (sender->is_dismissed)
        return pyro_error_destroy(error);
    sender->is_busy = false;
    uploader->now.in_flight--;

    if (!error) {
        note_delivery(uploader);
    } else if (pyro_error_code(error) == PYRO_ERROR_UNAVAILABLE) {
        // The same bytes go again, which is how the server knows a retry and counts it once.
        enqueue(&uploader->now, 0, &body);
        note_outage(uploader, error);
    } else {
        note_refusal(uploader, status, error);
    }
    pthread_cond_broadcast(&uploader->changed);
}

static void *send_until_dismissed(void *argument)
{
    struct sender *sender = argument;
    struct uploader *uploader = sender->uploader;
    const struct progress *now = &uploader->now;
    // A descriptor that the host can reach may be another file by the time of the next upload.
    bool keeps_link = own_descriptors_begin();
    struct remote_link link = {0};
    pthread_mutex_lock(&uploader->lock);
    while (!sender->is_dismissed) {
        // In an outage, one request at a time finds out whether it is over.
        if (!now->queue.len || (now->pause_ns && now->in_flight))
            pthread_cond_wait(&uploader->changed, &uploader->lock);
        else if (clock_monotonic_ns() < now->resume_ns)
            wait_until(uploader, now->resume_ns);
        else
            send_oldest(sender, &link, keeps_link);
    }
    pthread_mutex_unlock(&uploader->lock);
    remote_link_deinit(&link);
    if (sender->is_busy) {
        free(sender);
        uploader_destroy(uploader);
    }
    return NULL;
}

static struct pyro_error *add_sender(struct uploader *uploader)
{
    AUTO_FREE struct sender *sender = calloc(1, sizeof *sender);
    if (!sender || !vec_reserve(&uploader->now.senders, 1))
        return error_no_memory();
    sender->uploader = uploader;
    TRY(thread_start("pyro-upload", send_until_dismissed, sender, &sender->thread));
    uploader->now.senders.items[uploader->now.senders.len++] = TAKE(sender);
    return NULL;
}

void uploader_send(struct uploader *uploader, struct buf *body)
{
    struct progress *now = &uploader->now;
    pthread_mutex_lock(&uploader->lock);
    enqueue(now, now->queue.len, body);
    if (now->senders.len < MIN(uploader->max_threads, now->in_flight + now->queue.len)) {
        AUTO(error_release) struct pyro_error *error = add_sender(uploader);
        if (error && !now->senders.len)
            note_outage(uploader, TAKE(error));
    }
    pthread_cond_broadcast(&uploader->changed);
    pthread_mutex_unlock(&uploader->lock);
}

static void flush(struct uploader *uploader, int64_t timeout_ns)
{
    struct progress *now = &uploader->now;
    int64_t start_ns = clock_monotonic_ns();
    uint64_t failures = now->failures;
    now->resume_ns = 0;
    pthread_cond_broadcast(&uploader->changed);
    while ((now->queue.len || now->in_flight) && now->failures == failures) {
        int64_t deadline_ns = add_saturating(
            start_ns, now->pause_ns ? MIN(FINISH_IN_OUTAGE_NS, timeout_ns) : timeout_ns);
        if (clock_monotonic_ns() < deadline_ns)
            wait_until(uploader, deadline_ns);
        else
            note_outage(uploader, error_new(PYRO_ERROR_UNAVAILABLE, "no reply in time"));
    }
}

// Leaves NULL in place of each sender that is in the middle of a request.
static void dismiss_senders(struct uploader *uploader)
{
    vec_each (sender, &uploader->now.senders) {
        (*sender)->is_dismissed = true;
        if ((*sender)->is_busy) {
            pthread_detach(TAKE(*sender)->thread);
            uploader->users++;
        }
    }
    pthread_cond_broadcast(&uploader->changed);
}

static void progress_deinit(struct progress *progress)
{
    vec_each (sender, &progress->senders)
        free(*sender);
    vec_each (body, &progress->queue)
        buf_deinit(body);
    vec_deinit(&progress->senders);
    vec_deinit(&progress->queue);
    pyro_error_destroy(progress->last);
    *progress = (struct progress){0};
}

struct pyro_error *uploader_finish(struct uploader *uploader, int64_t timeout_ns)
{
    pthread_mutex_lock(&uploader->lock);
    flush(uploader, timeout_ns);
    dismiss_senders(uploader);
    AUTO(progress_deinit) struct progress ended = uploader->now;
    uploader->now = (struct progress){0};
    pthread_mutex_unlock(&uploader->lock);

    vec_each (sender, &ended.senders)
        if (*sender)
            pthread_join((*sender)->thread, NULL);
    size_t lost = ended.lost + ended.dropped + ended.queue.len + ended.in_flight;
    if (!lost)
        return NULL;
    return error_wrap(TAKE(ended.last) ?: error_new(PYRO_ERROR_LIMIT, "the queue was full"),
                      "%zu upload%s did not reach %s", lost, lost == 1 ? "" : "s",
                      uploader_url(uploader));
}

void uploader_before_fork(struct uploader *uploader)
{
    pthread_mutex_lock(&uploader->lock);
}

void uploader_after_fork(struct uploader *uploader, bool is_child)
{
    if (is_child) {
        progress_deinit(&uploader->now);
        buf_deinit(&uploader->messages);
        uploader->users = 1;
        pthread_cond_init(&uploader->changed, NULL); // it counts the parent's waiting threads
    }
    pthread_mutex_unlock(&uploader->lock);
}
