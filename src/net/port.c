#include "net/port.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static in_port_t *port_number_of(union endpoint *endpoint)
{
    return endpoint->any.sa_family == AF_INET ? &endpoint->v4.sin_port : &endpoint->v6.sin6_port;
}

static bool is_loopback(const union endpoint *endpoint)
{
    if (endpoint->any.sa_family == AF_INET)
        return ntohl(endpoint->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&endpoint->v6.sin6_addr);
}

static bool split_address(const char *address, char host[static NI_MAXHOST], uint16_t *number)
{
    const char *colon = strrchr(address, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return false;
    unsigned long parsed = strtoul(colon + 1, NULL, 10);
    size_t len = (size_t)(colon - address);
    if (len > 2 && *address == '[' && colon[-1] == ']')
        address++, len -= 2;
    else if (strcspn(address, ":/") != len)
        return false;
    snprintf(host, NI_MAXHOST, "%.*s", (int)len, address);
    *number = (uint16_t)parsed;
    return parsed <= UINT16_MAX;
}

static struct pyro_error *resolve(const char *host, union endpoint *out)
{
    if (!*host || !strcasecmp(host, "localhost")) {
        out->v4 = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_addr.s_addr = htonl(*host ? INADDR_LOOPBACK : INADDR_ANY)};
        return NULL;
    }
    struct addrinfo *found;
    int failure = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        return error_new(PYRO_ERROR_NOT_FOUND, "looking up %s: %s", host, gai_strerror(failure));
    memcpy(out, found->ai_addr, MIN(found->ai_addrlen, sizeof *out));
    freeaddrinfo(found);
    return NULL;
}

// Returns 0 or an errno. `endpoint` gets the port that was taken.
static int add_socket(struct port *port, union endpoint *endpoint)
{
    AUTO_CLOSE int fd = socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_twin = port->socket_count > 0;
    socklen_t size = sizeof *endpoint;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        (is_twin && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){1}, sizeof(int))) ||
        bind(fd, &endpoint->any, size) || listen(fd, SOMAXCONN) ||
        getsockname(fd, &endpoint->any, &size))
        return errno;
    port->sockets[port->socket_count++] = take_fd(&fd);
    return 0;
}

static int add_sockets(struct port *port, union endpoint *endpoint)
{
    int failure = add_socket(port, endpoint);
    if (failure || endpoint->any.sa_family != AF_INET)
        return failure;
    in_addr_t v4 = ntohl(endpoint->v4.sin_addr.s_addr);
    if (v4 != INADDR_ANY && v4 != INADDR_LOOPBACK)
        return 0;
    union endpoint twin = {.v6 = {.sin6_family = AF_INET6,
                                  .sin6_port = endpoint->v4.sin_port,
                                  .sin6_addr = v4 == INADDR_ANY ? in6addr_any : in6addr_loopback}};
    // A host without IPv6 is fine. Another program there is not: it would get our clients.
    return add_socket(port, &twin) == EADDRINUSE ? EADDRINUSE : 0;
}

static const char *remedy_for(int failure)
{
    if (failure == EADDRINUSE)
        return "stop the program that has the port, or choose another";
    return failure == EACCES ? "choose a port from 1024 up" : "choose an address of this machine";
}

struct pyro_error *port_open(const char *address, struct port *out)
{
    char host[NI_MAXHOST];
    uint16_t number;
    if (!split_address(address, host, &number))
        return error_new(PYRO_ERROR_INVALID,
                         "\"%s\" is not an address; give one like localhost:4040 or :4040",
                         address);
    union endpoint endpoint = {0};
    TRY(error_advise(resolve(host, &endpoint), "choose an address of this machine"));

    // A port that the kernel picks as free for IPv4 may be taken for IPv6.
    int failure = EADDRINUSE;
    for (int tries = number ? 1 : 16; tries && failure == EADDRINUSE; tries--) {
        port_close(out);
        *port_number_of(&endpoint) = htons(number);
        failure = add_sockets(out, &endpoint);
    }
    if (failure)
        return error_advise(error_errno(failure, "listening on %s", address), "%s",
                            remedy_for(failure));

    out->number = ntohs(*port_number_of(&endpoint));
    out->is_loopback = is_loopback(&endpoint);
    int host_len = (int)(strrchr(address, ':') - address);
    snprintf(out->url, sizeof out->url, "http://%.*s%s:%u", host_len, address,
             host_len ? "" : "localhost", out->number);
    return NULL;
}

void port_close(struct port *port)
{
    while (port->socket_count)
        close_fd(&port->sockets[--port->socket_count]);
}
