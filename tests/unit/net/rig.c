#include "rig.h"

#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "support/test.h"

static bool admit(void *context, struct http_request *request, struct http_response *response)
{
    (void)context;
    if (!strcmp(request->path, "/forbidden"))
        http_fail(response, 403, "not for you");
    if (!strcmp(request->path, "/alias"))
        request->path = "/query";
    return !response->status;
}

static enum http_lane lane_of(const struct http_request *request)
{
    bool is_read = !strcmp(request->path, "/query") || !strcmp(request->path, "/watch");
    return is_read ? HTTP_LANE_READ : HTTP_LANE_WRITE;
}

static void handle(void *context, struct http_request *request, struct http_response *response)
{
    struct rig *rig = context;
    rig->last_deadline_ns = request->deadline_ns;
    if (lane_of(request) != HTTP_LANE_READ)
        return;
    rig->queries++;
    sem_post(&rig->query_began);
    if (!strcmp(request->path, "/query")) {
        sem_wait(&rig->query_may_end);
        return;
    }
    while (!request->abandoned)
        usleep(1000);
    http_fail_with(response, error_new(ERROR_CANCELLED, "nobody waits"));
    sem_post(&rig->watch_ended);
}

static void on_refusal(void *context, const struct http_request *request,
                       const struct http_response *response)
{
    (void)request, (void)response;
    ((struct rig *)context)->refusals++;
}

void rig_start(struct rig *rig)
{
    signal(SIGPIPE, SIG_IGN);
    sem_init(&rig->query_began, 0, 0);
    sem_init(&rig->query_may_end, 0, 0);
    sem_init(&rig->watch_ended, 0, 0);
    AUTO(port_close) struct port port = {0};
    assert_ok(port_open("127.0.0.1:0", &port));
    getsockname(port.sockets[0], (struct sockaddr *)&rig->address,
                &(socklen_t){sizeof rig->address});
    struct http_limits limits = {100, 1 << 20, rig->max_connections ?: RIG_MAX_CONNECTIONS,
                                 600 * NS_PER_SEC, 600 * NS_PER_SEC};
    struct http_service service = {admit, lane_of, handle, rig, &rig->counters, NULL, on_refusal};
    assert_ok(listener_start(&port, &limits, (struct tls_files){0}, &service, &rig->listener));
}

static void *destroy_listener(void *listener)
{
    listener_destroy(listener);
    return NULL;
}

void rig_begin_stop(struct rig *rig)
{
    assert_int_equal(pthread_create(&rig->stopper, NULL, destroy_listener, rig->listener), 0);
}

void rig_await_stop(struct rig *rig)
{
    pthread_join(rig->stopper, NULL);
    assert_int_equal(rig->counters.connections, 0);
    assert_int_equal(rig->counters.buffered_bytes, 0);
}

void rig_await_waiting(const struct rig *rig, size_t count)
{
    while (rig->counters.waiting[HTTP_LANE_READ] != count)
        usleep(1000);
}

int rig_connect(const struct rig *rig)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (const struct sockaddr *)&rig->address, sizeof rig->address), 0);
    return fd;
}
