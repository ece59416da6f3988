// The server's side of TLS, from buffer to buffer. It does no I/O on sockets. Threads: the loop's.
#pragma once

#include "net/listener.h"

/** What every TLS client sends first, and no HTTP client does. */
#define TLS_FIRST_BYTE 0x16

struct tls_server;
struct tls_link; // to one client

/** The paths and the log must outlive the server. */
struct pyro_error *tls_server_create(struct tls_files files, const struct log *log,
                                     struct tls_server **out);

/** Its links must be gone. NULL is allowed. */
void tls_server_destroy(struct tls_server *server);

/** Any call on the link may append bytes for the client to `wire`. NULL when out of memory. */
struct tls_link *tls_link_create(struct tls_server *server, struct buf *wire);
void tls_link_destroy(struct tls_link *link);

/** Appends what the client's bytes hold. False if it has closed the link, or broken it. */
bool tls_link_decrypt(struct tls_link *link, const void *data, size_t len, struct buf *plain);

bool tls_link_encrypt(struct tls_link *link, const void *data, size_t len);

/** Tells the client that nothing follows. */
void tls_link_close(struct tls_link *link);
