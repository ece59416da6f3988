// Follows the profiled threads and processes through the kernel's records of fork, exec, mmap and
// exit. It replays them in time order, so a sample meets the address space of its own moment, even
// when the process is long gone.
#pragma once

#include "observe/identify.h"
#include "observe/interpreters.h"
#include "observe/perf_event.h"
#include "observe/process.h"

struct thread {
    pid_t tid;
    struct process *process;
    char name[PROCESS_NAME_SIZE]; // "" until it is needed: see tracker_thread_name()
    bool missing;                 // the last sweep did not find it

    int64_t exited_ns; // if it lingers

    int64_t last_seen_ns;       // its latest sample, or else its start
    uint32_t last_stack, tally; // that sample's row in the tally of that serial number
};

struct tracker {
    /** Called just before a thread is forgotten. */
    void (*on_exit)(struct tracker *tracker, const struct thread *thread, int64_t time_ns);

    struct interpreters *interpreters; // is told of each process's code and end; may be NULL
    struct jit *jit;

    struct identifier *identifier; // may be NULL

    // With events on CPUs, we hear of processes that we have not followed, and a thread is still
    // sampled after its exit record, as the kernel frees its memory. So it lingers.
    bool watches_cpus;

    struct perf_rings rings;
    fd_list events;
    struct map threads, processes; // by id
    struct binary_cache binaries;
};

/** `tracker` must be zeroed but for the fields before its rings. */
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

/** Forgets the threads that have lingered for a while without a sample. */
void tracker_forget_exited(struct tracker *tracker, int64_t now_ns);

/** Forgets processes, to learn them again when they are next sampled. */
void tracker_forget_idle(struct tracker *tracker, int64_t idle_since_ns, int64_t now_ns);
void tracker_forget_process(struct tracker *tracker, const struct process *process, int64_t now_ns);

/** Has every process read again when it is next needed, as records may have been missed. */
void tracker_doubt_all(struct tracker *tracker);

/** Treats every thread as having exited. */
void tracker_forget_all(struct tracker *tracker, int64_t now_ns);
