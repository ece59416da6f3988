// The server of HTTP/1.1 and HTTP/2. One thread moves bytes for all clients, and handlers get only
// whole requests, so a slow client never holds a worker. The process must ignore SIGPIPE.
#pragma once

#include "net/port.h"
#include "net/service.h"

struct http_limits {
    size_t max_body_bytes;
    size_t max_buffered_bytes;   // of all requests in progress, and again of all replies
    size_t max_connections;      // one more closes the longest silent
    int64_t idle_timeout_ns;     // between requests
    int64_t transfer_timeout_ns; // for a request to arrive, and for its reply to be taken
    size_t write_threads;        // at least; those that wait together share one flush
};

/** PEM files, whose paths must outlive the listener. With neither, the port speaks in the clear. */
struct tls_files {
    const char *certificate, *key;
};

struct listener;

/** Serves on threads of its own, which inherit the signal mask. Takes the port's sockets. */
struct pyro_error *listener_start(struct port *port, const struct http_limits *limits,
                                  struct tls_files tls, const struct http_service *service,
                                  struct listener **out);

/** Stops listening, waits for running handlers, and sends their replies. */
void listener_destroy(struct listener *listener);
DEFINE_RELEASE(listener_release, struct listener, listener_destroy)
