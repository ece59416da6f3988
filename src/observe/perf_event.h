// Opening perf events, and reading the per-CPU rings that they write to.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/reader.h"
#include "base/vec.h"

typedef VEC(int) fd_list;

/** Closes every descriptor and frees the list. */
void fd_list_deinit(fd_list *fds);

/** Returns a user-only software event whose records carry ids and monotonic time. */
struct perf_event_attr perf_software_event(enum perf_sw_ids which);

/** Opens an event on a thread (0: ours) and a CPU (-1: any), and appends it to `fds`. */
struct pyro_error *perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, fd_list *fds);

enum scope_kind {
    SCOPE_THREAD,
    SCOPE_CGROUP, // with the groups below it
    SCOPE_MACHINE,
};

/** What an event watches: a thread wherever it runs, or else what runs on one CPU. */
struct perf_scope {
    enum scope_kind kind;
    pid_t tid;
    int cgroup_fd, cpu;
};

struct pyro_error *perf_open_scope(const struct perf_event_attr *attr, struct perf_scope scope,
                                   fd_list *fds);

typedef VEC(int) cpu_list;

struct pyro_error *list_online_cpus(cpu_list *out);

/** One ring per CPU. They belong to no profiled thread, so they outlast them all. */
struct perf_rings {
    VEC(struct perf_ring) rings;
    fd_list fds;      // one per ring, readable when it is worth reading
    uint8_t *scratch; // for a record that wraps
    struct perf_ring *current;
    size_t size;
    bool is_prompt;
};

struct perf_record {
    uint32_t type;
    uint16_t misc;
    int64_t time_ns;
    struct reader body;
};

/**
 * Maps rings of `size` bytes, a power of two, or smaller ones if locked memory is short. A reader
 * is woken by every record when `prompt`, and else by a batch. `rings` must be zeroed.
 */
struct pyro_error *perf_rings_init(struct perf_rings *rings, size_t size, bool prompt);
void perf_rings_deinit(struct perf_rings *rings);

/**
 * Opens an event for each CPU of a scope, writing to that CPU's ring, and appends them to `fds`. A
 * CPU that has come online gets a new ring.
 */
struct pyro_error *perf_rings_attach(struct perf_rings *rings, const struct perf_event_attr *attr,
                                     struct perf_scope scope, fd_list *fds);

/** Gives the oldest record, if it is no later than `until_ns`. It is valid until the next call. */
bool perf_rings_next(struct perf_rings *rings, int64_t until_ns, struct perf_record *record);
