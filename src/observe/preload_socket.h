// The socket at which processes with the preload library hand in their regions.
#pragma once

#include <sys/types.h>

#include "inproc/preload_protocol.h"
#include "observe/perf_event.h"

struct preload_socket {
    fd_list fds; // the listener, then connections whose hello is yet to come
    uint64_t secret;
    char name[32];
};

struct newcomer {
    pid_t pid;
    char name[COMM_SIZE];
    struct region *region;
    size_t size; // of the mapping
};

/** `socket` must be zeroed. */
struct pyro_error *preload_socket_init(struct preload_socket *socket);
void preload_socket_deinit(struct preload_socket *socket);

/** Gives the next process that has said hello, with its region mapped. It never waits. */
bool preload_socket_next(struct preload_socket *socket, struct newcomer *out);
