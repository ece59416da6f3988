// A TCP port to serve on.
#pragma once

#include <netdb.h>

#include "base/error.h"

struct port {
    int sockets[2]; // listening; the second is the IPv6 twin of the first
    size_t socket_count;
    uint16_t number;
    bool is_loopback;
    char url[NI_MAXHOST + 32]; // by which this machine reaches it
};

/**
 * Listens on "HOST:PORT", "[IPV6]:PORT" or, for every interface, ":PORT". Port 0 takes a free one.
 * "localhost" and "127.0.0.1" also take ::1, which some clients try alone. `out` must be zeroed.
 */
struct pyro_error *port_open(const char *address, struct port *out);
void port_close(struct port *port);
