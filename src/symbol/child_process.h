// Starts, asks and ends the child that reads symbols. It waits for no other process.
#pragma once

#include <sys/types.h>

#include "symbol/protocol.h"

struct child_process {
    char *program; // this executable
    size_t memory_bytes;
    pid_t pid; // 0 when it is not running
    int socket;
    bool greeted;
    uint8_t packet[MAX_REPLY];
};

enum child_outcome {
    CHILD_ANSWERED,
    CHILD_LATE,     // it is still at work: receive again or stop it
    CHILD_DIED,     // it has been stopped
    CHILD_UNUSABLE, // it ended before it was ready, and has been stopped
};

struct pyro_error *child_process_init(struct child_process *child);
void child_process_deinit(struct child_process *child);

/** Does nothing if it is running. Returns at once, while the child gets ready. */
struct pyro_error *child_process_start(struct child_process *child);
void child_process_stop(struct child_process *child);

/** Sends a request to the running child. Any failure shows in the next receive. */
void child_process_send(struct child_process *child, struct request *request,
                        const int fds[FILE_COUNT]);

/**
 * Waits for the reply, until a time on the monotonic clock. After CHILD_UNUSABLE, `reply` holds
 * any reason that the child gave. It is valid until the next call.
 */
enum child_outcome child_process_receive(struct child_process *child, int64_t until_ns,
                                         struct reader *reply);
