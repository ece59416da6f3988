// The listener over real sockets, in HTTP/1.1.
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "rig.h"
#include "support/test.h"

static int ask(const struct rig *rig, const char *path)
{
    int fd = rig_connect(rig);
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

static int ask_and_wait_until_queued(const struct rig *rig, const char *path)
{
    int fd = ask(rig, path);
    rig_await_waiting(rig, 1);
    return fd;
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
    assert_int_equal(rig.refusals, 1);

    sem_post(&rig.query_may_end);
    sem_post(&rig.query_may_end);
    assert_int_equal(status_of(running), 200);
    assert_int_equal(status_of(waiting), 200);
    listener_destroy(rig.listener);
}

TEST(waiting_queries_leave_memory_for_writes)
{
    struct rig rig = {.max_connections = 8}; // two queries run and two may wait
    rig_start(&rig);
    int running[2];
    for (size_t i = 0; i < ARRAY_LEN(running); i++) {
        running[i] = ask(&rig, "/query");
        sem_wait(&rig.query_began);
    }
    AUTO(buf_deinit) struct buf bulky = {0}; // it takes more than a quarter of the memory
    buf_puts(&bulky, "/query?");
    for (int i = 0; i < 14000; i++)
        buf_puts(&bulky, "a=&");
    int waiting = ask_and_wait_until_queued(&rig, buf_str(&bulky));

    assert_int_equal(status_of(ask(&rig, buf_str(&bulky))), 429);
    int fd = rig_connect(&rig);
    dprintf(fd, "POST /write HTTP/1.0\r\nContent-Length: 2\r\n\r\nhi");
    assert_int_equal(status_of(fd), 200);

    for (int i = 0; i < 3; i++)
        sem_post(&rig.query_may_end);
    assert_int_equal(status_of(running[0]), 200);
    assert_int_equal(status_of(running[1]), 200);
    assert_int_equal(status_of(waiting), 200);
    listener_destroy(rig.listener);
}

TEST(a_client_past_the_limit_displaces_an_idle_one_and_never_a_busy_one)
{
    struct rig rig = {0};
    rig_start(&rig);
    int running = ask(&rig, "/query"), idle[RIG_MAX_CONNECTIONS - 1];
    sem_wait(&rig.query_began);
    for (size_t i = 0; i < ARRAY_LEN(idle); i++)
        idle[i] = rig_connect(&rig);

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
    int idle = rig_connect(&rig), running = ask(&rig, "/query");
    sem_wait(&rig.query_began);
    int waiting = ask_and_wait_until_queued(&rig, "/query");

    rig_begin_stop(&rig);
    assert_int_equal(status_of(idle), 0);
    assert_int_equal(status_of(waiting), 503);
    sem_post(&rig.query_may_end);
    assert_int_equal(status_of(running), 200);
    rig_await_stop(&rig);
}

TEST(a_request_that_is_not_admitted_is_refused_before_its_body_is_asked_for)
{
    struct rig rig = {0};
    rig_start(&rig);
    int fd = rig_connect(&rig);
    dprintf(fd, "POST /forbidden HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 999\r\n\r\n");
    assert_int_equal(status_of(fd), 403);
    assert_int_equal(rig.refusals, 1);
    listener_destroy(rig.listener);
}

TEST(a_refusal_with_no_body_to_skip_keeps_the_connection)
{
    struct rig rig = {0};
    rig_start(&rig);
    AUTO_CLOSE int fd = rig_connect(&rig);
    dprintf(fd, "GET /forbidden HTTP/1.1\r\n\r\nGET /write HTTP/1.0\r\n\r\n");
    AUTO(buf_deinit) struct buf replies = {0};
    assert_ok(fd_read_all(fd, 4096, &replies));
    assert_non_null(strstr(buf_str(&replies), "not for you\"}\nHTTP/1.1 200"));
    listener_destroy(rig.listener);
}

TEST(the_path_that_admission_leaves_picks_the_lane)
{
    struct rig rig = {0};
    rig_start(&rig);
    int running = ask(&rig, "/query");
    sem_wait(&rig.query_began);
    int waiting = ask_and_wait_until_queued(&rig, "/alias");
    sem_post(&rig.query_may_end);
    sem_post(&rig.query_may_end);
    assert_int_equal(status_of(running), 200);
    assert_int_equal(status_of(waiting), 200);
    listener_destroy(rig.listener);
}

TEST(a_query_is_abandoned_when_its_client_leaves_or_the_server_stops)
{
    struct rig rig = {0};
    rig_start(&rig);
    int leaving = ask(&rig, "/watch");
    sem_wait(&rig.query_began);
    close(leaving);
    sem_wait(&rig.watch_ended);

    int staying = ask(&rig, "/watch");
    sem_wait(&rig.query_began);
    rig_begin_stop(&rig);
    assert_int_equal(status_of(staying), 503);
    rig_await_stop(&rig);
}

TEST(a_client_that_closes_only_its_sending_side_is_answered)
{
    struct rig rig = {0};
    rig_start(&rig);
    int fd = rig_connect(&rig);
    dprintf(fd, "POST /write HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi");
    shutdown(fd, SHUT_WR);
    assert_int_equal(status_of(fd), 200);
    listener_destroy(rig.listener);
}

static int ask_within(const struct rig *rig, const char *path, const char *timeout_ms)
{
    int fd = rig_connect(rig);
    dprintf(fd, "GET %s HTTP/1.0\r\nConnect-Timeout-Ms: %s\r\n\r\n", path, timeout_ms);
    return fd;
}

TEST(a_clients_deadline_reaches_the_handler_and_ends_the_wait_for_one)
{
    struct rig rig = {0};
    rig_start(&rig);
    int64_t before_ns = clock_monotonic_ns(), hour_ns = 3600 * NS_PER_SEC;
    int running = ask_within(&rig, "/query", "3600000");
    sem_wait(&rig.query_began);
    assert_in_range(rig.last_deadline_ns, before_ns + hour_ns, clock_monotonic_ns() + hour_ns);

    assert_int_equal(status_of(ask_within(&rig, "/query", "20")), 504);
    assert_int_equal(rig.counters.waiting[HTTP_LANE_READ], 0);
    assert_int_equal(status_of(ask_within(&rig, "/write", "soon")), 400);
    sem_post(&rig.query_may_end);
    assert_int_equal(status_of(running), 200);
    listener_destroy(rig.listener);
    assert_int_equal(rig.queries, 1);
}
