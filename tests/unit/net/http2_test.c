// The listener over real sockets, with nghttp2 as the client.
#include <nghttp2/nghttp2.h>
#include <string.h>

#include "base/file.h"
#include "rig.h"
#include "support/test.h"

struct client {
    int fd;
    nghttp2_session *http2;
    int statuses[8]; // by stream id
    bool is_told_to_leave;
};

static int on_header(nghttp2_session *http2, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_len, const uint8_t *value, size_t value_len, uint8_t flags,
                     void *client)
{
    (void)http2, (void)name_len, (void)value_len, (void)flags;
    if (!strcmp((const char *)name, ":status"))
        ((struct client *)client)->statuses[frame->hd.stream_id] = atoi((const char *)value);
    return 0;
}

static int on_frame(nghttp2_session *http2, const nghttp2_frame *frame, void *client)
{
    (void)http2;
    ((struct client *)client)->is_told_to_leave |=
        frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code == NGHTTP2_NO_ERROR;
    return 0;
}

static void client_init(struct client *client, const struct rig *rig)
{
    *client = (struct client){.fd = rig_connect(rig)};
    nghttp2_session_callbacks *callbacks;
    assert_int_equal(nghttp2_session_callbacks_new(&callbacks), 0);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    assert_int_equal(nghttp2_session_client_new(&client->http2, callbacks, client), 0);
    nghttp2_session_callbacks_del(callbacks);
    assert_int_equal(nghttp2_submit_settings(client->http2, 0, NULL, 0), 0);
}

static void client_deinit(struct client *client)
{
    nghttp2_session_del(client->http2);
    close(client->fd);
}

static void flush(struct client *client)
{
    const uint8_t *data;
    for (ssize_t len; (len = nghttp2_session_mem_send(client->http2, &data)) > 0;)
        assert_ok(fd_write_all(client->fd, data, (size_t)len));
}

static void hear(struct client *client)
{
    uint8_t data[4096];
    ssize_t len = read(client->fd, data, sizeof data);
    assert_true(len > 0);
    assert_int_equal(nghttp2_session_mem_recv(client->http2, data, (size_t)len), len);
}

static int32_t ask(struct client *client, const char *path)
{
    const char *texts[][2] = {
        {":method", "GET"}, {":scheme", "http"}, {":authority", "a"}, {":path", path}};
    nghttp2_nv fields[ARRAY_LEN(texts)];
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        fields[i] = (nghttp2_nv){(uint8_t *)texts[i][0], (uint8_t *)texts[i][1],
                                 strlen(texts[i][0]), strlen(texts[i][1])};
    int32_t id = nghttp2_submit_request(client->http2, NULL, fields, ARRAY_LEN(fields), NULL, NULL);
    assert_in_range(id, 1, ARRAY_LEN(client->statuses) - 1);
    flush(client);
    return id;
}

static void cancel(struct client *client, int32_t id)
{
    assert_int_equal(nghttp2_submit_rst_stream(client->http2, 0, id, NGHTTP2_CANCEL), 0);
    flush(client);
}

static int status_of(struct client *client, int32_t id)
{
    while (!client->statuses[id])
        hear(client);
    return client->statuses[id];
}

TEST(http2_a_stuck_stream_delays_no_other_on_its_connection)
{
    struct rig rig = {0};
    rig_start(&rig);
    struct client client;
    client_init(&client, &rig);
    int32_t running = ask(&client, "/query");
    sem_wait(&rig.query_began);
    int32_t waiting = ask(&client, "/query");
    assert_int_equal(status_of(&client, ask(&client, "/query")), 429);
    assert_int_equal(status_of(&client, ask(&client, "/write")), 200);

    sem_post(&rig.query_may_end);
    sem_post(&rig.query_may_end);
    assert_int_equal(status_of(&client, running), 200);
    assert_int_equal(status_of(&client, waiting), 200);
    client_deinit(&client);
    listener_destroy(rig.listener);
}

TEST(http2_a_reset_abandons_a_running_request_and_withdraws_a_waiting_one)
{
    struct rig rig = {0};
    rig_start(&rig);
    struct client client;
    client_init(&client, &rig);
    int32_t running = ask(&client, "/watch");
    sem_wait(&rig.query_began);
    int32_t waiting = ask(&client, "/watch");
    rig_await_waiting(&rig, 1);

    cancel(&client, waiting);
    rig_await_waiting(&rig, 0);
    cancel(&client, running);
    sem_wait(&rig.watch_ended);
    assert_int_equal(status_of(&client, ask(&client, "/write")), 200);
    client_deinit(&client);
    rig_begin_stop(&rig);
    rig_await_stop(&rig);
    assert_int_equal(rig.queries, 1);
}

TEST(http2_a_request_may_outlive_its_connection)
{
    struct rig rig = {0};
    rig_start(&rig);
    struct client client;
    client_init(&client, &rig);
    ask(&client, "/watch");
    sem_wait(&rig.query_began);
    client_deinit(&client);
    sem_wait(&rig.watch_ended);
    rig_begin_stop(&rig);
    rig_await_stop(&rig);
}

TEST(http2_stopping_says_so_completes_what_has_begun_and_refuses_what_waits)
{
    struct rig rig = {0};
    rig_start(&rig);
    struct client client;
    client_init(&client, &rig);
    int32_t running = ask(&client, "/query");
    sem_wait(&rig.query_began);
    int32_t waiting = ask(&client, "/query");
    rig_await_waiting(&rig, 1);

    rig_begin_stop(&rig);
    while (!client.is_told_to_leave)
        hear(&client);
    assert_int_equal(status_of(&client, waiting), 503);
    sem_post(&rig.query_may_end);
    assert_int_equal(status_of(&client, running), 200);
    client_deinit(&client);
    rig_await_stop(&rig);
}
