// One request and its reply, over a socket at which a runtime listens.
#pragma once

#include "runtime/jit/target.h"

struct conversation {
    const struct jit_target *target;
    int folder_fd;
    const char *socket_name;
    int64_t deadline_ns;
};

/** Whether the socket is there. Nobody need be listening. */
bool conversation_is_possible(const struct conversation *conversation);

/**
 * Appends the reply, until the other side closes or `enough` bytes have come. It speaks as the
 * target's user, and to no other process than the target.
 */
struct pyro_error *conversation_hold(const struct conversation *conversation, const void *request,
                                     size_t len, size_t enough, struct buf *reply);

/** Makes an empty file as the target's user. Returns 0 or an errno. */
int create_as_target(const struct jit_target *target, int folder_fd, const char *name);
