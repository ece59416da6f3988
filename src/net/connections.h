// A listener's clients: their sockets, deadlines and share of memory. Threads: the loop's.
#pragma once

#include "net/dispatcher.h"
#include "net/listener.h"

struct connections {
    struct http_limits limits;
    struct dispatcher *dispatcher;
    struct http_service service;
    TAILQ_HEAD(, connection) open; // the longest silent first
    size_t count;
    size_t buffered_bytes; // of request bodies not yet answered
    bool stopping;
    char read_buffer[65536]; // shared, since each read is parsed at once
};

void connections_init(struct connections *all, const struct http_limits *limits,
                      struct dispatcher *dispatcher);

/** Takes the client that waits on `socket`. */
void connections_accept(struct connections *all, uv_stream_t *socket);

/** Closes every connection, each as soon as it is owed no reply. */
void connections_stop(struct connections *all);
