// The listener over real sockets, with a service whose queries block until they are let go.
#include "net/listener.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "support/test.h"

// With this limit, one query runs and one may wait.
#define MAX_CONNECTIONS 7

struct rig {
    struct listener *listener;
    struct sockaddr_in address;
    sem_t query_began, query_may_end;
};

static enum http_lane lane_of(const struct http_request *request)
{
    return strcmp(request->path, "/query") ? HTTP_LANE_WRITE : HTTP_LANE_READ;
}

static void handle(void *context, struct http_request *request, struct http_response *response)
{
    (void)response;
    struct rig *rig = context;
    if (lane_of(request) == HTTP_LANE_READ) {
        sem_post(&rig->query_began);
        sem_wait(&rig->query_may_end);
    }
}

static void rig_start(struct rig *rig)
{
    signal(SIGPIPE, SIG_IGN);
    sem_init(&rig->query_began, 0, 0);
    sem_init(&rig->query_may_end, 0, 0);
    AUTO(port_close) struct port port = {0};
    assert_ok(port_open("127.0.0.1:0", &port));
    getsockname(port.sockets[0], (struct sockaddr *)&rig->address,
                &(socklen_t){sizeof rig->address});
    struct http_limits limits = {100, 1 << 20, MAX_CONNECTIONS, 600 * NS_PER_SEC, 600 * NS_PER_SEC};
    assert_ok(listener_start(&port, &limits, (struct tls_files){0},
                             &(struct http_service){NULL, lane_of, handle, rig}, &rig->listener));
}

static int connect_to(const struct rig *rig)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (const struct sockaddr *)&rig->address, sizeof rig->address), 0);
    return fd;
}

static int ask(const struct rig *rig, const char *path)
{
    int fd = connect_to(rig);
    dprintf(fd, "GET %s HTTP/1.0\r\n\r\n", path);
    return fd;
}

// Closes the socket. 0 means that the server closed it without a reply.
static int status_of(int fd)
{
    AUTO(buf_deinit) struct buf reply = {0};
    assert_ok(fd_read_all(fd, 4096, &reply));
    close(fd);
    return reply.len ? atoi(buf_str(&reply) + strlen("HTTP/1.1 ")) : 0;
}

// The loop reads a request that was sent earlier before it accepts, and so answers, a later one.
static int ask_and_wait_until_queued(const struct rig *rig, const char *path)
{
    int fd = ask(rig, path);
    assert_int_equal(status_of(ask(rig, "/write")), 200);
    return fd;
}

static void *destroy_listener(void *listener)
{
    listener_destroy(listener);
    return NULL;
}

TEST(stuck_queries_delay_no_write_and_further_ones_are_turned_away)
{
    struct rig rig = {0};
    rig_start(&rig);
    int running = ask(&rig, "/query");
    sem_wait(&rig.query_began);
    int waiting = ask_and_wait_until_queued(&rig, "/query");

    assert_int_equal(status_of(ask(&rig, "/query")), 429);
    assert_int_equal(status_of(ask(&rig, "/write")), 200);

    sem_post(&rig.query_may_end);
    sem_post(&rig.query_may_end);
    assert_int_equal(status_of(running), 200);
    assert_int_equal(status_of(waiting), 200);
    listener_destroy(rig.listener);
}

TEST(a_client_past_the_limit_displaces_an_idle_one_and_never_a_busy_one)
{
    struct rig rig = {0};
    rig_start(&rig);
    int running = ask(&rig, "/query"), idle[MAX_CONNECTIONS - 1];
    sem_wait(&rig.query_began);
    for (size_t i = 0; i < ARRAY_LEN(idle); i++)
        idle[i] = connect_to(&rig);

    assert_int_equal(status_of(ask(&rig, "/write")), 200);
    assert_int_equal(status_of(idle[0]), 0);
    sem_post(&rig.query_may_end);
    assert_int_equal(status_of(running), 200);
    listener_destroy(rig.listener);
    for (size_t i = 1; i < ARRAY_LEN(idle); i++)
        close(idle[i]);
}

TEST(stopping_completes_what_has_begun_and_refuses_what_waits)
{
    struct rig rig = {0};
    rig_start(&rig);
    int running = ask(&rig, "/query"), idle = connect_to(&rig);
    sem_wait(&rig.query_began);
    int waiting = ask_and_wait_until_queued(&rig, "/query");

    pthread_t stopper;
    pthread_create(&stopper, NULL, destroy_listener, rig.listener);
    assert_int_equal(status_of(idle), 0);
    assert_int_equal(status_of(waiting), 503);
    sem_post(&rig.query_may_end);
    assert_int_equal(status_of(running), 200);
    pthread_join(stopper, NULL);
}
