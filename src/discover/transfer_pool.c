#include "discover/transfer_pool.h"

struct watched_socket {
    uv_poll_t poll;
    struct transfer_pool *pool;
    curl_socket_t fd;
};

static void advance(struct transfer_pool *pool, curl_socket_t fd, int events)
{
    int running;
    curl.multi_socket_action(pool->multi, fd, events, &running);
    pool->on_progress(pool);
}

static void on_socket_ready(uv_poll_t *poll, int status, int events)
{
    struct watched_socket *watched = CONTAINER_OF(poll, struct watched_socket, poll);
    // libuv reports POLLERR as a failure. A reply may wait before the error, so libcurl reads.
    int readable = status < 0 || events & UV_READABLE ? CURL_CSELECT_IN : 0;
    int writable = status < 0 || events & UV_WRITABLE ? CURL_CSELECT_OUT : 0;
    if (status < 0) // which also stopped the handle
        uv_poll_start(poll, UV_READABLE, on_socket_ready);
    advance(watched->pool, watched->fd, readable | writable);
}

// The handle is the first member of what was allocated.
static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

// A socket that cannot be watched leaves its transfer to time out. An error would end them all.
static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *known)
{
    (void)easy;
    struct transfer_pool *pool = context;
    struct watched_socket *watched = known;
    if (what == CURL_POLL_REMOVE) {
        if (watched)
            uv_close((uv_handle_t *)&watched->poll, free_handle);
        return 0;
    }
    if (!watched) {
        watched = malloc(sizeof *watched);
        if (!watched || uv_poll_init_socket(pool->timer.loop, &watched->poll, fd)) {
            free(watched);
            return 0;
        }
        watched->pool = pool;
        watched->fd = fd;
        curl.multi_assign(pool->multi, fd, watched);
    }
    int events = (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0);
    uv_poll_start(&watched->poll, events, on_socket_ready);
    return 0;
}

static void on_timeout(uv_timer_t *timer)
{
    advance(CONTAINER_OF(timer, struct transfer_pool, timer), CURL_SOCKET_TIMEOUT, 0);
}

static int set_timer(CURLM *multi, long timeout_ms, void *context)
{
    (void)multi;
    struct transfer_pool *pool = context;
    uv_update_time(pool->timer.loop); // or it could fire early, and libcurl would not ask again
    if (timeout_ms < 0)
        uv_timer_stop(&pool->timer);
    else
        uv_timer_start(&pool->timer, on_timeout, timeout_ms + 1, 0);
    return 0;
}

struct transfer_pool *transfer_pool_create(uv_loop_t *loop,
                                           void (*on_progress)(struct transfer_pool *pool))
{
    AUTO_FREE struct transfer_pool *pool = calloc(1, sizeof *pool);
    if (!pool || !(pool->multi = curl.multi_init()))
        return NULL;
    pool->on_progress = on_progress;
    uv_timer_init(loop, &pool->timer);
    curl.multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS, (long)TRANSFER_POOL_SIZE);
    curl.multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl.multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl.multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl.multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    return TAKE(pool);
}

void transfer_pool_close(struct transfer_pool *pool)
{
    curl.multi_cleanup(pool->multi);
    uv_close((uv_handle_t *)&pool->timer, free_handle);
}
