#include "net/dispatcher.h"

#include <pthread.h>

// The default is as little as 128 KB with some C libraries, and JSON is parsed by recursion.
#define WORKER_STACK_BYTES (4 << 20)

TAILQ_HEAD(tasks, task);

struct lane {
    struct dispatcher *dispatcher;
    VEC(pthread_t) threads;
    pthread_cond_t has_work;
    struct tasks waiting;
    atomic_size_t *waiting_count; // among the service's counters
    size_t waiting_bytes;
    struct lane_size size;
};

struct dispatcher {
    struct http_service service;
    uv_async_t wake_loop;
    size_t unanswered; // the loop's alone

    pthread_mutex_t lock; // guards what follows, and the lanes' queues
    struct lane lanes[HTTP_LANE_COUNT];
    struct tasks finished;
    atomic_bool closing;
};

// The lock is held, so the loop cannot answer the last task and close the handle meanwhile.
static void finish(struct dispatcher *dispatcher, struct task *task)
{
    TAILQ_INSERT_TAIL(&dispatcher->finished, task, link);
    uv_async_send(&dispatcher->wake_loop);
}

static void refuse(struct dispatcher *dispatcher, struct task *task)
{
    http_service_refuse(&dispatcher->service, &task->request, &task->response);
    finish(dispatcher, task);
}

static void stop_waiting(struct task *task)
{
    struct lane *lane = TAKE(task->waits_in);
    TAILQ_REMOVE(&lane->waiting, task, link);
    --*lane->waiting_count;
    lane->waiting_bytes -= task->bytes;
}

static struct task *take_waiting(struct lane *lane)
{
    struct task *task = TAILQ_FIRST(&lane->waiting);
    if (task)
        stop_waiting(task);
    return task;
}

static void handle(struct dispatcher *dispatcher, struct task *task)
{
    struct http_response *response = &task->response;
    response->status = 200;
    dispatcher->service.handle(dispatcher->service.context, &task->request, response);
    if (response->status == 499 && dispatcher->closing) // it was we who gave up, not the client
        http_fail(response, 503, STOPPING_MESSAGE);
    http_encode(&task->request, response);
}

static void *work(void *argument)
{
    struct lane *lane = argument;
    struct dispatcher *dispatcher = lane->dispatcher;
    pthread_mutex_lock(&dispatcher->lock);
    while (!dispatcher->closing) {
        struct task *task = take_waiting(lane);
        if (!task) {
            pthread_cond_wait(&lane->has_work, &dispatcher->lock);
            continue;
        }
        pthread_mutex_unlock(&dispatcher->lock);
        handle(dispatcher, task);
        pthread_mutex_lock(&dispatcher->lock);
        finish(dispatcher, task);
    }
    pthread_mutex_unlock(&dispatcher->lock);
    return NULL;
}

static void deliver_finished(uv_async_t *wake_loop)
{
    struct dispatcher *dispatcher = CONTAINER_OF(wake_loop, struct dispatcher, wake_loop);
    struct tasks finished = TAILQ_HEAD_INITIALIZER(finished);
    pthread_mutex_lock(&dispatcher->lock);
    TAILQ_CONCAT(&finished, &dispatcher->finished, link);
    pthread_mutex_unlock(&dispatcher->lock);

    for (struct task *task; (task = TAILQ_FIRST(&finished));) {
        TAILQ_REMOVE(&finished, task, link);
        dispatcher->unanswered--;
        task->answered(task);
    }
    if (dispatcher->closing && !dispatcher->unanswered)
        uv_close((uv_handle_t *)wake_loop, NULL);
}

static struct pyro_error *start_threads(struct lane *lane, size_t count)
{
    if (!vec_reserve(&lane->threads, count))
        return error_no_memory();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    int failure = 0;
    while (!failure && lane->threads.len < count) {
        failure = pthread_create(&lane->threads.items[lane->threads.len], &attributes, work, lane);
        lane->threads.len += !failure;
    }
    pthread_attr_destroy(&attributes);
    return failure ? error_errno(failure, "starting a worker thread") : NULL;
}

struct pyro_error *dispatcher_create(uv_loop_t *loop, const struct http_service *service,
                                     const struct lane_size sizes[HTTP_LANE_COUNT],
                                     struct dispatcher **out)
{
    AUTO_FREE struct dispatcher *dispatcher = calloc(1, sizeof *dispatcher);
    if (!dispatcher)
        return error_no_memory();
    int result = uv_async_init(loop, &dispatcher->wake_loop, deliver_finished);
    if (result)
        return error_errno(-result, "starting the event loop");
    dispatcher->service = *service;
    pthread_mutex_init(&dispatcher->lock, NULL);
    TAILQ_INIT(&dispatcher->finished);
    for (size_t i = 0; i < HTTP_LANE_COUNT; i++) {
        struct lane *lane = &dispatcher->lanes[i];
        *lane = (struct lane){.dispatcher = dispatcher,
                              .waiting_count = &service->counters->waiting[i],
                              .size = sizes[i]};
        pthread_cond_init(&lane->has_work, NULL);
        TAILQ_INIT(&lane->waiting);
    }
    *out = TAKE(dispatcher);
    for (size_t i = 0; i < HTTP_LANE_COUNT; i++)
        TRY(start_threads(&(*out)->lanes[i], sizes[i].threads));
    return NULL;
}

// With false, the task has its refusal.
static bool has_room(const struct lane *lane, struct task *task)
{
    if (*lane->waiting_count >= lane->size.max_waiting)
        http_fail(&task->response, 429,
                  "%zu such requests are waiting, which is all that --max-connections allows; try "
                  "again later",
                  lane->size.max_waiting);
    else if (*lane->waiting_count &&
             lane->waiting_bytes + task->bytes > lane->size.max_waiting_bytes)
        http_fail(&task->response, 429,
                  "such requests that are waiting are over the limit of %zu bytes, which grows "
                  "with --max-body-mib; try again later",
                  lane->size.max_waiting_bytes);
    return !task->response.status;
}

void dispatcher_submit(struct dispatcher *dispatcher, struct task *task)
{
    struct lane *lane = &dispatcher->lanes[dispatcher->service.lane_of(&task->request)];
    dispatcher->unanswered++;
    pthread_mutex_lock(&dispatcher->lock);
    if (has_room(lane, task)) {
        TAILQ_INSERT_TAIL(&lane->waiting, task, link);
        task->waits_in = lane;
        ++*lane->waiting_count;
        lane->waiting_bytes += task->bytes;
        pthread_cond_signal(&lane->has_work);
    } else {
        refuse(dispatcher, task);
    }
    pthread_mutex_unlock(&dispatcher->lock);
}

bool dispatcher_withdraw(struct dispatcher *dispatcher, struct task *task)
{
    pthread_mutex_lock(&dispatcher->lock);
    bool is_waiting = task->waits_in;
    if (is_waiting)
        stop_waiting(task);
    pthread_mutex_unlock(&dispatcher->lock);
    dispatcher->unanswered -= is_waiting;
    return is_waiting;
}

void dispatcher_close(struct dispatcher *dispatcher)
{
    pthread_mutex_lock(&dispatcher->lock);
    dispatcher->closing = true;
    for (size_t i = 0; i < HTTP_LANE_COUNT; i++) {
        struct lane *lane = &dispatcher->lanes[i];
        for (struct task *task; (task = take_waiting(lane));) {
            http_fail(&task->response, 503, STOPPING_MESSAGE);
            refuse(dispatcher, task);
        }
        pthread_cond_broadcast(&lane->has_work);
    }
    pthread_mutex_unlock(&dispatcher->lock);
    uv_async_send(&dispatcher->wake_loop);
}

void dispatcher_destroy(struct dispatcher *dispatcher)
{
    if (!dispatcher)
        return;
    for (size_t i = 0; i < HTTP_LANE_COUNT; i++) {
        struct lane *lane = &dispatcher->lanes[i];
        vec_each (thread, &lane->threads)
            pthread_join(*thread, NULL);
        vec_deinit(&lane->threads);
        pthread_cond_destroy(&lane->has_work);
    }
    pthread_mutex_destroy(&dispatcher->lock);
    free(dispatcher);
}
