// Follows the profiled threads and processes through the kernel's records of fork, exec, mmap and
// exit. It replays them in time order, so a sample meets the address space of its own moment, even
// when the process is long gone.
#pragma once

#include "observe/interpreters.h"
#include "observe/perf_event.h"
#include "observe/process.h"

struct thread {
    pid_t tid;
    struct process *process;
    char name[PROCESS_NAME_SIZE]; // "" until it is needed: see tracker_thread_name()
    bool missing;                 // the last sweep did not find it

    int64_t last_seen_ns;       // its latest sample, or else its start
    uint32_t last_stack, tally; // that sample's row in the tally of that serial number
};

struct tracker {
    /** Called just before a thread is forgotten. */
    void (*on_exit)(struct tracker *tracker, const struct thread *thread, int64_t time_ns);

    struct interpreters *interpreters; // is told of each process's code and end; may be NULL
    struct jit_options jit;

    struct perf_rings rings;
    fd_list events;
    struct map threads, processes; // by id
    struct binary_cache binaries;
};

/** `tracker` must be zeroed but for its first three fields. */
struct pyro_error *tracker_init(struct tracker *tracker, const struct log *log);
void tracker_deinit(struct tracker *tracker);

/** Starts recording. `event` is a dummy event with its inheritance filled in. */
struct pyro_error *tracker_attach(struct tracker *tracker, struct perf_event_attr event,
                                  struct perf_scope scope);

/** Applies what happened up to a time. */
void tracker_advance(struct tracker *tracker, int64_t until_ns);

/** Returns a thread, learning its process from /proc if that is new. NULL when out of memory. */
struct thread *tracker_thread(struct tracker *tracker, pid_t pid, pid_t tid, int64_t now_ns);

/** Returns the kernel's name for a thread. */
const char *tracker_thread_name(struct thread *thread);

/** Forgets threads whose exit was missed, and files that nobody maps any more. */
void tracker_sweep(struct tracker *tracker, int64_t now_ns);

/** Treats every thread as having exited. */
void tracker_forget_all(struct tracker *tracker, int64_t now_ns);
