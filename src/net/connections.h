// A listener's clients: it moves bytes between their sockets and their sessions, through TLS if
// there is any. Threads: the loop's.
#pragma once

#include "net/exchange.h"
#include "net/tls_server.h"

struct connections {
    struct exchanges exchanges;
    struct tls_server *tls;        // or NULL
    TAILQ_HEAD(, connection) open; // the longest silent first
    char read_buffer[65536];       // shared, since each read is parsed at once
};

void connections_init(struct connections *all, const struct http_limits *limits,
                      const struct http_service *service, struct dispatcher *dispatcher,
                      struct tls_server *tls);

/** Takes the client that waits on `socket`. */
void connections_accept(struct connections *all, uv_stream_t *socket);

/** Closes every connection, each as soon as it is owed no reply. */
void connections_stop(struct connections *all);
