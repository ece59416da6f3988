// The memory of another process, which runs on while we read it. Threads: one at a time.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include "base/error.h"

struct remote {
    pid_t pid;
    struct footprint *footprint; // what walks read instead, while stack.c has one

    // The rest belongs to remote.c.
    pid_t through; // one of its threads, as the first may exit before the others
    int mem_fd;    // /proc/PID/mem, once the system call has been denied; or -1
    int denial;    // the errno with which both ways were denied, or 0
};

void remote_open(struct remote *remote, pid_t pid);
void remote_close(struct remote *remote);

/** Reads at once, past every cache. On failure it zeroes `out`. */
bool remote_read(struct remote *remote, uint64_t runtime_addr, void *out, size_t len);

/** Gives 0 on failure. */
uint64_t remote_word(struct remote *remote, uint64_t runtime_addr);

/**
 * Copies pieces in their order, with as little time between them as can be, and lays them end to
 * end in `out`. Returns how many were copied before the first that failed.
 */
size_t remote_gather(struct remote *remote, const struct iovec *pieces, size_t count, void *out);

/** Gives an error that names the missing permission if the process's memory may not be read. */
struct pyro_error *remote_check(struct remote *remote);
