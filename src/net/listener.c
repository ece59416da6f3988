#include "net/listener.h"

#include <pthread.h>

#include "net/connections.h"

#define FEWEST_WRITE_THREADS 16 // as they wait for the disk

struct listener {
    uv_loop_t loop;
    uv_async_t stop;
    uv_tcp_t sockets[ARRAY_LEN(((struct port *)0)->sockets)];
    size_t socket_count;
    struct dispatcher *dispatcher;
    struct tls_server *tls;
    struct http_counters counters; // unless the service has its own
    struct connections connections;
    pthread_t thread;
    bool has_thread;
};

static void on_client(uv_stream_t *socket, int failure)
{
    struct listener *listener = socket->data;
    if (!failure)
        connections_accept(&listener->connections, socket);
}

// The loop ends when the last handle has closed.
static void on_stop(uv_async_t *stop)
{
    struct listener *listener = CONTAINER_OF(stop, struct listener, stop);
    for (size_t i = 0; i < listener->socket_count; i++)
        uv_close((uv_handle_t *)&listener->sockets[i], NULL);
    if (listener->dispatcher)
        dispatcher_close(listener->dispatcher);
    connections_stop(&listener->connections);
    uv_close((uv_handle_t *)stop, NULL);
}

static void *run_loop(void *listener)
{
    uv_run(&((struct listener *)listener)->loop, UV_RUN_DEFAULT);
    return NULL;
}

static struct pyro_error *init_loop(struct listener *listener)
{
    int result = uv_loop_init(&listener->loop);
    if (!result && (result = uv_async_init(&listener->loop, &listener->stop, on_stop)))
        uv_loop_close(&listener->loop);
    return result ? error_errno(-result, "starting the event loop") : NULL;
}

static struct pyro_error *adopt_socket(struct listener *listener, int *fd)
{
    uv_tcp_t *socket = &listener->sockets[listener->socket_count++];
    uv_tcp_init(&listener->loop, socket);
    socket->data = listener;
    int result = uv_tcp_open(socket, *fd);
    if (!result) {
        take_fd(fd);
        result = uv_listen((uv_stream_t *)socket, SOMAXCONN, on_client);
    }
    return result ? error_errno(-result, "listening") : NULL;
}

struct pyro_error *listener_start(struct port *port, const struct http_limits *limits,
                                  struct tls_files tls, const struct http_service *service,
                                  struct listener **out)
{
    // A request that waits is never given up for a newer one. So all but uploads get only a share
    // of the memory, and queries, which may wait for long, only a share of the connections.
    size_t cpus = (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 2);
    size_t queries = MAX(limits->max_connections / 4, 1), share = limits->max_buffered_bytes / 4;
    const struct lane_size lanes[HTTP_LANE_COUNT] = {
        [HTTP_LANE_QUICK] = {1, limits->max_connections, share},
        [HTTP_LANE_WRITE] = {MAX(limits->write_threads ?: FEWEST_WRITE_THREADS, 2 * cpus),
                             limits->max_connections, limits->max_buffered_bytes},
        [HTTP_LANE_READ] = {MIN(cpus, queries), queries, share},
    };
    AUTO_FREE struct listener *memory = calloc(1, sizeof *memory);
    if (!memory)
        return error_no_memory();
    TRY(init_loop(memory));
    AUTO(listener_release) struct listener *listener = TAKE(memory);
    struct http_service counted = *service;
    counted.counters = service->counters ?: &listener->counters;
    if (tls.certificate || tls.key)
        TRY(tls_server_create(tls, service->log, &listener->tls));
    TRY(dispatcher_create(&listener->loop, &counted, lanes, &listener->dispatcher));
    connections_init(&listener->connections, limits, &counted, listener->dispatcher, listener->tls);
    for (size_t i = 0; i < port->socket_count; i++)
        TRY(adopt_socket(listener, &port->sockets[i]));

    int failure = pthread_create(&listener->thread, NULL, run_loop, listener);
    if (failure)
        return error_errno(failure, "starting the listener's thread");
    listener->has_thread = true;
    *out = TAKE(listener);
    return NULL;
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    uv_async_send(&listener->stop);
    if (listener->has_thread)
        pthread_join(listener->thread, NULL);
    else
        run_loop(listener);
    dispatcher_destroy(listener->dispatcher);
    tls_server_destroy(listener->tls);
    uv_loop_close(&listener->loop);
    free(listener);
}
