#include "net/connections.h"

#include "base/clock.h"
#include "net/http_session.h"

// How long a client may keep a connection that we want closed.
#define CLOSE_TIMEOUT_NS (3 * NS_PER_SEC)

enum state {
    OPEN,
    ENDING,   // the last bytes are being written
    DRAINING, // closing with unread input would reset the connection and lose our last reply
    CLOSED,
};

struct connection {
    struct connections *all;
    TAILQ_ENTRY(connection) link;
    enum state state;
    uv_tcp_t socket;
    uv_timer_t timer;
    uv_write_t write;
    uv_shutdown_t shutdown;

    struct http_session session;
    struct tls_link *tls; // or NULL
    struct buf queued;    // for the next write
    struct buf writing;   // libuv has it
    int64_t due_ns;       // for that write, or for draining, to end
    bool has_spoken, is_reading, has_input_ended;
    bool skips_draining;
};

static void advance(struct connection *connection);

static uv_stream_t *stream_of(struct connection *connection)
{
    return (uv_stream_t *)&connection->socket;
}

static void on_timer_closed(uv_handle_t *timer)
{
    struct connection *connection = timer->data;
    tls_link_destroy(connection->tls);
    buf_deinit(&connection->queued);
    buf_deinit(&connection->writing);
    free(connection);
}

static void on_socket_closed(uv_handle_t *socket)
{
    struct connection *connection = socket->data;
    uv_close((uv_handle_t *)&connection->timer, on_timer_closed);
}

static void close_connection(struct connection *connection)
{
    if (connection->state == CLOSED)
        return;
    connection->state = CLOSED;
    http_session_deinit(&connection->session);
    TAILQ_REMOVE(&connection->all->open, connection, link);
    connection->all->exchanges.service.counters->connections--;
    uv_timer_stop(&connection->timer);
    uv_close((uv_handle_t *)&connection->socket, on_socket_closed);
}

static void mark_active(struct connection *connection)
{
    TAILQ_REMOVE(&connection->all->open, connection, link);
    TAILQ_INSERT_TAIL(&connection->all->open, connection, link);
}

static void on_timer(uv_timer_t *timer)
{
    advance(timer->data);
}

// The caller may be deep inside this or another session, so the work is left to the loop.
static void on_session_changed(struct http_session *session)
{
    uv_timer_start(&CONTAINER_OF(session, struct connection, session)->timer, on_timer, 0, 0);
}

static void end_input(struct connection *connection)
{
    connection->has_input_ended = true;
    http_session_end_input(&connection->session);
}

// A client that speaks in the clear to a TLS port is served, but only to be told so.
static bool choose_tls(struct connection *connection, uint8_t first_byte)
{
    connection->has_spoken = true;
    if (!connection->all->tls)
        return true;
    connection->session.lacks_tls = first_byte != TLS_FIRST_BYTE;
    return connection->session.lacks_tls ||
           (connection->tls = tls_link_create(connection->all->tls, &connection->queued));
}

static void receive(struct connection *connection, const char *data, size_t len)
{
    mark_active(connection);
    if (!connection->tls) {
        http_session_receive(&connection->session, data, len);
        return;
    }
    AUTO(buf_deinit) struct buf plain = {0};
    bool goes_on = tls_link_decrypt(connection->tls, data, len, &plain);
    http_session_receive(&connection->session, plain.data, plain.len);
    if (!goes_on)
        end_input(connection);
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
    if (len == UV_EOF)
        end_input(connection);
    else if (len < 0 ||
             (len && !connection->has_spoken && !choose_tls(connection, (uint8_t)*bytes->base)))
        close_connection(connection);
    else if (len && connection->state == OPEN)
        receive(connection, bytes->base, (size_t)len);
    advance(connection);
}

// A client that does not take our bytes is not heard, or it could make us queue more and more.
static bool update_reading(struct connection *connection)
{
    bool is_held_up = connection->state == OPEN && connection->session.is_full;
    bool wanted = !connection->has_input_ended && !is_held_up &&
                  !uv_stream_get_write_queue_size(stream_of(connection));
    if (wanted == connection->is_reading)
        return true;
    connection->is_reading = wanted;
    return !(wanted ? uv_read_start(stream_of(connection), lend_buffer, on_read)
                    : uv_read_stop(stream_of(connection)));
}

static void on_written(uv_write_t *write, int failure)
{
    struct connection *connection = write->handle->data;
    buf_deinit(&connection->writing);
    if (failure)
        close_connection(connection);
    if (connection->state != CLOSED)
        mark_active(connection);
    advance(connection);
}

static bool queue_output(struct connection *connection)
{
    AUTO(buf_deinit) struct buf plain = {0};
    http_session_produce(&connection->session, &plain);
    if (!connection->tls)
        buf_append(&connection->queued, plain.data, plain.len);
    else if (plain.len && !tls_link_encrypt(connection->tls, plain.data, plain.len))
        return false;
    if (connection->session.phase == SESSION_OVER) {
        connection->state = ENDING;
        if (connection->tls)
            tls_link_close(connection->tls);
    }
    return !plain.failed && !connection->queued.failed;
}

static bool start_writing(struct connection *connection, int64_t now_ns)
{
    connection->writing = connection->queued;
    connection->queued = (struct buf){0};
    connection->due_ns =
        add_saturating(now_ns, connection->all->exchanges.limits.transfer_timeout_ns);
    uv_buf_t bytes = {.base = (char *)connection->writing.data, .len = connection->writing.len};
    return !uv_write(&connection->write, stream_of(connection), &bytes, 1, on_written);
}

// One write at a time, so that a reply is copied only as fast as its client reads.
static bool continue_output(struct connection *connection, int64_t now_ns)
{
    if (connection->state == OPEN && !queue_output(connection))
        return false;
    if (connection->queued.len)
        return start_writing(connection, now_ns);
    if (connection->state == OPEN)
        return true;
    if (connection->has_input_ended || connection->skips_draining)
        return false;
    if (connection->state == DRAINING)
        return true;
    connection->state = DRAINING;
    connection->due_ns = now_ns + CLOSE_TIMEOUT_NS;
    return !uv_shutdown(&connection->shutdown, stream_of(connection), NULL);
}

// A write that the kernel has taken whole is not late, however late its callback comes.
static int64_t own_due_ns(struct connection *connection)
{
    bool awaits_client =
        connection->state == DRAINING || uv_stream_get_write_queue_size(stream_of(connection));
    return awaits_client ? connection->due_ns : INT64_MAX;
}

// Every event ends here.
static void advance(struct connection *connection)
{
    if (connection->state == CLOSED)
        return;
    struct http_session *session = &connection->session;
    int64_t now_ns = clock_monotonic_ns();
    http_session_expire(session, now_ns);
    if (now_ns >= own_due_ns(connection) ||
        (!connection->writing.len && !continue_output(connection, now_ns)) ||
        session->phase == SESSION_BROKEN || !update_reading(connection)) {
        close_connection(connection);
        return;
    }
    int64_t own_ns = own_due_ns(connection), session_ns = http_session_due_ns(session);
    int64_t wait_ns = MAX(MIN(own_ns, session_ns) - now_ns, 0);
    uv_timer_start(&connection->timer, on_timer, (uint64_t)(wait_ns / NS_PER_MS) + 1, 0);
}

// Giving up the longest silent client means that idle and slow ones cannot lock others out.
// If workers have requests of all the others, the one to go is the newest.
static void enforce_connection_limit(struct connections *all)
{
    if (all->exchanges.service.counters->connections <= all->exchanges.limits.max_connections)
        return;
    struct connection *connection = TAILQ_FIRST(&all->open);
    while (http_session_is_handling(&connection->session))
        connection = TAILQ_NEXT(connection, link);
    close_connection(connection);
}

void connections_init(struct connections *all, const struct http_limits *limits,
                      const struct http_service *service, struct dispatcher *dispatcher,
                      struct tls_server *tls)
{
    exchanges_init(&all->exchanges, limits, service, dispatcher);
    all->tls = tls;
    TAILQ_INIT(&all->open);
}

void connections_accept(struct connections *all, uv_stream_t *socket)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        abort(); // libuv would never offer another client, and a deaf server is worse than none
    connection->all = all;
    http_session_init(&connection->session, &all->exchanges, on_session_changed);
    uv_tcp_init(socket->loop, &connection->socket);
    uv_timer_init(socket->loop, &connection->timer);
    connection->socket.data = connection->timer.data = connection;
    TAILQ_INSERT_TAIL(&all->open, connection, link);
    all->exchanges.service.counters->connections++;

    if (uv_accept(socket, stream_of(connection))) {
        close_connection(connection);
        return;
    }
    uv_tcp_nodelay(&connection->socket, true);
    advance(connection);
    enforce_connection_limit(all);
}

void connections_stop(struct connections *all)
{
    struct http_limits *limits = &all->exchanges.limits;
    all->exchanges.stopping = true;
    limits->transfer_timeout_ns = MIN(limits->transfer_timeout_ns, CLOSE_TIMEOUT_NS);
    int64_t due_ns = clock_monotonic_ns() + limits->transfer_timeout_ns;
    for (struct connection *connection = TAILQ_FIRST(&all->open); connection;
         connection = TAILQ_NEXT(connection, link)) {
        connection->skips_draining = TAILQ_EMPTY(&connection->session.exchanges);
        connection->due_ns = MIN(connection->due_ns, due_ns);
        http_session_stop(&connection->session);
    }
}
