#include "net/dispatcher.h"

#include <pthread.h>

// The default is as little as 128 KB with some C libraries, and JSON is parsed by recursion.
#define WORKER_STACK_BYTES (4 << 20)

STAILQ_HEAD(exchanges, exchange);

struct lane {
    struct dispatcher *dispatcher;
    VEC(pthread_t) threads;
    pthread_cond_t has_work;
    struct exchanges waiting;
    size_t waiting_count, max_waiting;
};

struct dispatcher {
    struct http_service service;
    uv_async_t wake_loop;
    size_t unanswered; // the loop's alone

    pthread_mutex_t lock; // guards what follows, and the lanes' queues
    struct lane lanes[HTTP_LANE_COUNT];
    struct exchanges finished;
    bool closing;
};

// The lock is held, so the loop cannot answer the last exchange and close the handle meanwhile.
static void finish(struct dispatcher *dispatcher, struct exchange *exchange)
{
    STAILQ_INSERT_TAIL(&dispatcher->finished, exchange, link);
    uv_async_send(&dispatcher->wake_loop);
}

static struct exchange *take_waiting(struct lane *lane)
{
    struct exchange *exchange = STAILQ_FIRST(&lane->waiting);
    if (exchange) {
        STAILQ_REMOVE_HEAD(&lane->waiting, link);
        lane->waiting_count--;
    }
    return exchange;
}

static void handle(const struct http_service *service, struct exchange *exchange)
{
    struct http_response *response = &exchange->response;
    response->status = 200;
    service->handle(service->context, &exchange->request, response);
    http_compress(&exchange->request, response);
    http_fail_with(response, buf_error(&response->body));
}

static void *work(void *argument)
{
    struct lane *lane = argument;
    struct dispatcher *dispatcher = lane->dispatcher;
    pthread_mutex_lock(&dispatcher->lock);
    while (!dispatcher->closing) {
        struct exchange *exchange = take_waiting(lane);
        if (!exchange) {
            pthread_cond_wait(&lane->has_work, &dispatcher->lock);
            continue;
        }
        pthread_mutex_unlock(&dispatcher->lock);
        handle(&dispatcher->service, exchange);
        pthread_mutex_lock(&dispatcher->lock);
        finish(dispatcher, exchange);
    }
    pthread_mutex_unlock(&dispatcher->lock);
    return NULL;
}

static void deliver_finished(uv_async_t *wake_loop)
{
    struct dispatcher *dispatcher = CONTAINER_OF(wake_loop, struct dispatcher, wake_loop);
    struct exchanges finished = STAILQ_HEAD_INITIALIZER(finished);
    pthread_mutex_lock(&dispatcher->lock);
    STAILQ_CONCAT(&finished, &dispatcher->finished);
    pthread_mutex_unlock(&dispatcher->lock);

    for (struct exchange *exchange; (exchange = STAILQ_FIRST(&finished));) {
        STAILQ_REMOVE_HEAD(&finished, link);
        dispatcher->unanswered--;
        exchange->answered(exchange);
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
    STAILQ_INIT(&dispatcher->finished);
    for (size_t i = 0; i < HTTP_LANE_COUNT; i++) {
        struct lane *lane = &dispatcher->lanes[i];
        *lane = (struct lane){.dispatcher = dispatcher, .max_waiting = sizes[i].max_waiting};
        pthread_cond_init(&lane->has_work, NULL);
        STAILQ_INIT(&lane->waiting);
    }
    *out = TAKE(dispatcher);
    for (size_t i = 0; i < HTTP_LANE_COUNT; i++)
        TRY(start_threads(&(*out)->lanes[i], sizes[i].threads));
    return NULL;
}

void dispatcher_submit(struct dispatcher *dispatcher, struct exchange *exchange)
{
    struct lane *lane = &dispatcher->lanes[dispatcher->service.lane_of(&exchange->request)];
    dispatcher->unanswered++;
    pthread_mutex_lock(&dispatcher->lock);
    if (lane->waiting_count < lane->max_waiting) {
        STAILQ_INSERT_TAIL(&lane->waiting, exchange, link);
        lane->waiting_count++;
        pthread_cond_signal(&lane->has_work);
    } else {
        http_fail(&exchange->response, 429, "%zu such requests are waiting; try again later",
                  lane->waiting_count);
        finish(dispatcher, exchange);
    }
    pthread_mutex_unlock(&dispatcher->lock);
}

void dispatcher_close(struct dispatcher *dispatcher)
{
    pthread_mutex_lock(&dispatcher->lock);
    dispatcher->closing = true;
    for (size_t i = 0; i < HTTP_LANE_COUNT; i++) {
        struct lane *lane = &dispatcher->lanes[i];
        for (struct exchange *exchange; (exchange = take_waiting(lane));) {
            http_fail(&exchange->response, 503, "the server is stopping; try again later");
            finish(dispatcher, exchange);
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
