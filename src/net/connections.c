#include "net/connections.h"

#include <string.h>

#include "base/clock.h"
#include "net/http1.h"

// How long a client may keep a connection that we want closed.
#define CLOSE_TIMEOUT_NS (3 * NS_PER_SEC)

enum state {
    IDLE,      // between requests
    RECEIVING, // part of a request has come
    HANDLING,  // a worker has the exchange: nothing is read, and the connection must stay
    SENDING,
    DRAINING, // closing with unread input would reset the connection and lose our last reply
    CLOSED,
};

struct connection {
    struct connections *all;
    TAILQ_ENTRY(connection) link;
    enum state state;
    uv_tcp_t socket;
    uv_timer_t deadline;
    uv_write_t write_continue, write_response;
    uv_shutdown_t shutdown;

    struct http1_parser parser;
    struct exchange exchange;
    size_t buffered_bytes; // its part of all->buffered_bytes
    struct buf head;       // of the response
    struct buf pipelined;  // what came after the current request
    bool keep_alive;
};

static void await_request(struct connection *connection);
static void send_response(struct connection *connection);

static uv_stream_t *stream_of(struct connection *connection)
{
    return (uv_stream_t *)&connection->socket;
}

static void set_buffered_bytes(struct connection *connection, size_t bytes)
{
    connection->all->buffered_bytes -= connection->buffered_bytes;
    connection->all->buffered_bytes += bytes;
    connection->buffered_bytes = bytes;
}

static void end_exchange(struct connection *connection)
{
    http1_parser_deinit(&connection->parser);
    http_request_deinit(&connection->exchange.request);
    http_response_deinit(&connection->exchange.response);
    buf_deinit(&connection->head);
}

static void on_deadline_closed(uv_handle_t *deadline)
{
    struct connection *connection = deadline->data;
    end_exchange(connection);
    buf_deinit(&connection->pipelined);
    free(connection);
}

static void on_socket_closed(uv_handle_t *socket)
{
    struct connection *connection = socket->data;
    uv_close((uv_handle_t *)&connection->deadline, on_deadline_closed);
}

static void close_connection(struct connection *connection)
{
    if (connection->state == CLOSED)
        return;
    connection->state = CLOSED;
    set_buffered_bytes(connection, 0);
    TAILQ_REMOVE(&connection->all->open, connection, link);
    connection->all->count--;
    uv_timer_stop(&connection->deadline);
    uv_close((uv_handle_t *)&connection->socket, on_socket_closed);
}

static void on_deadline(uv_timer_t *deadline)
{
    struct connection *connection = deadline->data;
    if (connection->state != RECEIVING) {
        close_connection(connection);
        return;
    }
    http_fail(&connection->exchange.response, 408, "the request did not arrive within %gs",
              (double)connection->all->limits.transfer_timeout_ns / NS_PER_SEC);
    send_response(connection);
}

static void mark_active(struct connection *connection)
{
    TAILQ_REMOVE(&connection->all->open, connection, link);
    TAILQ_INSERT_TAIL(&connection->all->open, connection, link);
}

static void enter(struct connection *connection, enum state state, int64_t timeout_ns)
{
    connection->state = state;
    uv_timer_start(&connection->deadline, on_deadline, (uint64_t)(timeout_ns / NS_PER_MS), 0);
}

static void send_continue(struct connection *connection)
{
    static char line[] = "HTTP/1.1 100 Continue\r\n\r\n";
    connection->parser.expects_continue = false;
    uv_buf_t bytes = {.base = line, .len = sizeof line - 1};
    if (uv_write(&connection->write_continue, stream_of(connection), &bytes, 1, NULL))
        close_connection(connection);
}

static void submit(struct connection *connection, const char *pipelined, size_t len)
{
    buf_append(&connection->pipelined, pipelined, len);
    connection->keep_alive = connection->parser.keep_alive && !connection->pipelined.failed;
    connection->state = HANDLING;
    uv_read_stop(stream_of(connection));
    uv_timer_stop(&connection->deadline);
    dispatcher_submit(connection->all->dispatcher, &connection->exchange);
}

// The longest silent bodies go first, so that stalled uploads cannot keep out those that flow.
static void enforce_memory_limit(struct connections *all)
{
    for (struct connection *connection = TAILQ_FIRST(&all->open), *next;
         connection && all->buffered_bytes > all->limits.max_buffered_bytes; connection = next) {
        next = TAILQ_NEXT(connection, link);
        if (connection->state != RECEIVING || !connection->buffered_bytes)
            continue;
        http_fail(&connection->exchange.response, 429,
                  "requests in progress are over the limit of %zu bytes; try again later",
                  all->limits.max_buffered_bytes);
        send_response(connection);
    }
}

static void receive(struct connection *connection, const char *data, size_t len)
{
    struct connections *all = connection->all;
    if (connection->state == IDLE)
        enter(connection, RECEIVING, all->limits.transfer_timeout_ns);
    mark_active(connection);

    size_t used;
    enum http1_progress progress = http1_parse(&connection->parser, data, len, &used);
    set_buffered_bytes(connection, connection->exchange.request.body.len);
    if (progress == HTTP1_REFUSED)
        send_response(connection);
    enforce_memory_limit(all);
    if (connection->state != RECEIVING)
        return;
    if (progress == HTTP1_COMPLETE)
        submit(connection, data + used, len - used);
    else if (connection->parser.expects_continue)
        send_continue(connection);
}

static void lend_buffer(uv_handle_t *socket, size_t suggested, uv_buf_t *out)
{
    (void)suggested;
    struct connections *all = ((struct connection *)socket->data)->all;
    *out = (uv_buf_t){.base = all->read_buffer, .len = sizeof all->read_buffer};
}

static void on_read(uv_stream_t *socket, ssize_t len, const uv_buf_t *bytes)
{
    struct connection *connection = socket->data;
    if (len < 0)
        close_connection(connection);
    else if (len && connection->state != DRAINING)
        receive(connection, bytes->base, (size_t)len);
}

static void drain(struct connection *connection)
{
    enter(connection, DRAINING, CLOSE_TIMEOUT_NS);
    if (uv_shutdown(&connection->shutdown, stream_of(connection), NULL) ||
        uv_read_start(stream_of(connection), lend_buffer, on_read))
        close_connection(connection);
}

static void on_response_sent(uv_write_t *write, int failure)
{
    struct connection *connection = write->handle->data;
    end_exchange(connection);
    if (failure || connection->state == CLOSED || connection->all->stopping)
        close_connection(connection);
    else if (connection->keep_alive)
        await_request(connection);
    else
        drain(connection);
}

static void send_response(struct connection *connection)
{
    struct connections *all = connection->all;
    struct http_request *request = &connection->exchange.request;
    const struct http_response *response = &connection->exchange.response;
    buf_deinit(&request->body);
    set_buffered_bytes(connection, 0);
    uv_read_stop(stream_of(connection));
    mark_active(connection);
    enter(connection, SENDING, all->stopping ? CLOSE_TIMEOUT_NS : all->limits.transfer_timeout_ns);

    http1_write_head(response, connection->keep_alive && !all->stopping, &connection->head);
    uv_buf_t parts[] = {{.base = (char *)connection->head.data, .len = connection->head.len},
                        {.base = (char *)response->body.data, .len = response->body.len}};
    bool head_only = !response->body.len || (request->method && !strcmp(request->method, "HEAD"));
    if (connection->head.failed || uv_write(&connection->write_response, stream_of(connection),
                                            parts, head_only ? 1 : 2, on_response_sent))
        close_connection(connection);
}

static void on_answered(struct exchange *exchange)
{
    send_response(CONTAINER_OF(exchange, struct connection, exchange));
}

static void await_request(struct connection *connection)
{
    const struct http_limits *limits = &connection->all->limits;
    http1_parser_init(&connection->parser, limits->max_body_bytes, &connection->exchange.request,
                      &connection->exchange.response);
    connection->parser.service = &connection->all->service;
    connection->keep_alive = false;
    enter(connection, IDLE, limits->idle_timeout_ns);

    AUTO(buf_deinit) struct buf pipelined = connection->pipelined;
    connection->pipelined = (struct buf){0};
    if (uv_read_start(stream_of(connection), lend_buffer, on_read))
        close_connection(connection);
    else if (pipelined.len)
        receive(connection, (const char *)pipelined.data, pipelined.len);
}

// Giving up the longest silent client means that idle and slow ones cannot lock others out.
// If workers have all the others, the one to go is the newest.
static void enforce_connection_limit(struct connections *all)
{
    if (all->count <= all->limits.max_connections)
        return;
    struct connection *connection = TAILQ_FIRST(&all->open);
    while (connection->state == HANDLING)
        connection = TAILQ_NEXT(connection, link);
    close_connection(connection);
}

void connections_init(struct connections *all, const struct http_limits *limits,
                      struct dispatcher *dispatcher)
{
    *all = (struct connections){.limits = *limits, .dispatcher = dispatcher};
    TAILQ_INIT(&all->open);
}

void connections_accept(struct connections *all, uv_stream_t *socket)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        abort(); // libuv would never offer another client, and a deaf server is worse than none
    connection->all = all;
    connection->exchange.answered = on_answered;
    uv_tcp_init(socket->loop, &connection->socket);
    uv_timer_init(socket->loop, &connection->deadline);
    connection->socket.data = connection->deadline.data = connection;
    TAILQ_INSERT_TAIL(&all->open, connection, link);
    all->count++;

    if (uv_accept(socket, stream_of(connection))) {
        close_connection(connection);
        return;
    }
    uv_tcp_nodelay(&connection->socket, true);
    await_request(connection);
    enforce_connection_limit(all);
}

void connections_stop(struct connections *all)
{
    all->stopping = true;
    for (struct connection *connection = TAILQ_FIRST(&all->open), *next; connection;
         connection = next) {
        next = TAILQ_NEXT(connection, link);
        if (connection->state == SENDING)
            enter(connection, SENDING, CLOSE_TIMEOUT_NS);
        else if (connection->state != HANDLING)
            close_connection(connection);
    }
}
