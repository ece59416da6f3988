#include "net/plain_client.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "net/http1_reply.h"

#define LONGEST_HEAD 65536

struct exchange {
    const struct http_call *call;
    struct url url;
    int64_t deadline_ns;
    struct buf request;
    bool may_be_stale; // nothing has come back, and time is not up
};

static void exchange_deinit(struct exchange *exchange)
{
    buf_deinit(&exchange->request);
}

static void addresses_release(struct addrinfo **list)
{
    if (*list)
        freeaddrinfo(*list);
}

bool plain_client_suits(const char *url)
{
    struct url parts;
    if (!url_parse(url, &parts) || parts.credentials || (parts.is_tls && !tls_is_available()))
        return false;
    const char *const proxies[] = {parts.is_tls ? "https_proxy" : "http_proxy",
                                   parts.is_tls ? "HTTPS_PROXY" : "", "all_proxy", "ALL_PROXY"};
    for (size_t i = 0; i < ARRAY_LEN(proxies); i++)
        if (*(getenv(proxies[i]) ?: ""))
            return url_is_local(&parts);
    return true;
}

void plain_client_deinit(struct plain_client *client)
{
    tls_destroy(TAKE(client->tls));
    if (client->is_connected)
        close(client->socket);
    client->is_connected = false;
}

static struct pyro_error *failure(int errnum)
{
    char text[128];
    return error_new(PYRO_ERROR_UNAVAILABLE, "%s",
                     errnum == ETIME ? "no reply in time" : strerror_r(errnum, text, sizeof text));
}

// Returns 0, or ETIME once time is up or the call is cancelled.
static int wait_for(const struct http_call *call, int fd, short events, int64_t deadline_ns)
{
    while (clock_monotonic_ns() < deadline_ns && !(call->cancel && atomic_load(call->cancel)))
        if (poll(&(struct pollfd){fd, events}, 1, HTTP_CANCEL_CHECK_MS) > 0)
            return 0;
    return ETIME;
}

// Returns 0 or an errno.
static int connect_to(struct plain_client *client, const struct http_call *call,
                      const struct addrinfo *address, int64_t deadline_ns)
{
    AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) && errno != EINPROGRESS))
        return errno;
    int errnum = wait_for(call, fd, POLLOUT, deadline_ns);
    if (!errnum)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &errnum, &(socklen_t){sizeof errnum});
    if (errnum)
        return errnum;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    *client = (struct plain_client){true, take_fd(&fd)};
    return 0;
}

static struct pyro_error *open_connection(struct plain_client *client,
                                          const struct exchange *exchange)
{
    char port[8];
    snprintf(port, sizeof port, "%u", exchange->url.port);
    // No name stands for the loopback addresses, even where there is no /etc/hosts.
    const char *host = strcasecmp(exchange->url.host, "localhost") ? exchange->url.host : NULL;
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    AUTO(addresses_release) struct addrinfo *found = NULL;
    int refusal = getaddrinfo(host, port, &hints, &found);
    if (refusal)
        return error_new(PYRO_ERROR_UNAVAILABLE, "looking up %s: %s", exchange->url.host,
                         gai_strerror(refusal));
    int errnum = 0;
    for (const struct addrinfo *address = found; address; address = address->ai_next) {
        // An address that never answers must leave time for the next.
        int64_t now_ns = clock_monotonic_ns(), left_ns = exchange->deadline_ns - now_ns;
        errnum = connect_to(client, exchange->call, address,
                            now_ns + (address->ai_next ? left_ns / 4 : left_ns));
        if (!errnum)
            return NULL;
    }
    return failure(errnum);
}

static struct pyro_error *start_tls(struct plain_client *client, const struct exchange *exchange)
{
    TRY(tls_create(client->socket, exchange->url.host, exchange->call->ca_file, &client->tls));
    for (short events;;) {
        TRY(tls_shake_hands(client->tls, &events));
        if (!events)
            return NULL;
        if (wait_for(exchange->call, client->socket, events, exchange->deadline_ns))
            return failure(ETIME);
    }
}

static bool has_header(const struct http_call *call, const char *name_and_colon)
{
    for (const char *const *line = call->headers; line && *line; line++)
        if (!strncasecmp(*line, name_and_colon, strlen(name_and_colon)))
            return true;
    return false;
}

static void write_request(const struct http_call *call, const struct url *url, struct buf *out)
{
    buf_printf(out, "POST %s%s HTTP/1.1\r\n", *url->path ? url->path : "/",
               strchrnul(call->url, '?'));
    if (!has_header(call, "Host:"))
        buf_printf(out, "Host: %.*s\r\n", (int)(url->path - url->authority), url->authority);
    if (!has_header(call, "User-Agent:"))
        buf_puts(out, "User-Agent: " HTTP_USER_AGENT "\r\n");
    for (const char *const *line = call->headers; line && *line; line++)
        buf_printf(out, "%s\r\n", *line);
    buf_printf(out, "Content-Length: %zu\r\n\r\n", call->body_len);
    buf_append(out, call->body, call->body_len);
}

static void keep_head(struct buf *head, const char *bytes, size_t len)
{
    if (!head || head->len > LONGEST_HEAD || strstr(buf_str(head), "\r\n\r\n"))
        return;
    buf_append(head, bytes, len);
    const char *text = buf_str(head), *end = strstr(text, "\r\n\r\n");
    head->len = end ? (size_t)(end - text) + 4 : head->len;
}

// It reads as it writes, since a server may refuse a request before it has taken all of it.
static struct pyro_error *converse(struct plain_client *client, struct exchange *exchange,
                                   int *status)
{
    const struct http_call *call = exchange->call;
    const struct buf *request = &exchange->request;
    struct http1_reply reply;
    http1_reply_init(&reply, call->reply, call->reply_limit);
    size_t sent = 0;
    for (bool is_sending = true; !reply.status;) {
        if (wait_for(call, client->socket, POLLIN | (is_sending ? POLLOUT : 0),
                     exchange->deadline_ns)) {
            exchange->may_be_stale = false;
            return failure(ETIME);
        }
        if (is_sending) {
            const uint8_t *rest = request->data + sent;
            ssize_t len = client->tls
                              ? tls_send(client->tls, rest, request->len - sent)
                              : send(client->socket, rest, request->len - sent, MSG_NOSIGNAL);
            sent += (size_t)MAX(len, 0);
            is_sending = sent < request->len && (len >= 0 || errno == EAGAIN);
        }
        char bytes[16384]; // a whole TLS record, so that none of one waits where poll cannot see it
        ssize_t len = client->tls ? tls_receive(client->tls, bytes, sizeof bytes)
                                  : recv(client->socket, bytes, sizeof bytes, 0);
        if (len < 0 && errno != EAGAIN)
            return failure(errno);
        exchange->may_be_stale &= len <= 0;
        keep_head(call->reply_head, bytes, (size_t)MAX(len, 0));
        if (len >= 0)
            TRY(http1_reply_parse(&reply, bytes, (size_t)len));
    }
    if (!reply.keep_alive || sent < request->len)
        plain_client_deinit(client);
    *status = reply.status;
    return NULL;
}

static struct pyro_error *attempt(struct plain_client *client, struct exchange *exchange,
                                  int *status)
{
    exchange->may_be_stale = client->is_connected;
    if (!client->is_connected)
        TRY(open_connection(client, exchange));
    struct pyro_error *error =
        exchange->url.is_tls && !client->tls ? start_tls(client, exchange) : NULL;
    if (!error)
        error = converse(client, exchange, status);
    if (error)
        plain_client_deinit(client);
    return error;
}

struct pyro_error *plain_client_post(struct plain_client *client, const struct http_call *call,
                                     int *status)
{
    AUTO(exchange_deinit)
    struct exchange exchange = {.call = call,
                                .deadline_ns = clock_monotonic_ns() + call->timeout_ns};
    AUTO_FREE char *before_query = strndup(call->url, strcspn(call->url, "?"));
    if (!before_query)
        return error_no_memory();
    if (!url_parse(before_query, &exchange.url))
        return error_new(PYRO_ERROR_INVALID, "the URL is not an HTTP address");
    write_request(call, &exchange.url, &exchange.request);
    TRY(buf_error(&exchange.request));
    struct pyro_error *error = attempt(client, &exchange, status);
    if (!error || !exchange.may_be_stale)
        return error;
    pyro_error_destroy(error); // the server had closed the connection that we kept
    return attempt(client, &exchange, status);
}
