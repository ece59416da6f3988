// What the probe keeps for each of the program's threads. Records are reused but never freed, so a
// late signal always finds memory.
#pragma once

#include "inproc/probe/probe.h"
#include "inproc/probe/ticker.h"
#include "inproc/probe/walk.h"

enum {
    MAX_TAG_DEPTH = 128,
    SIGNAL_STACK_SIZE = 256 * 1024
};

struct thread_tags {
    _Atomic uint16_t len;          // stored after the bytes, for the thread's own handler
    _Atomic uint32_t pushes;       // raised before the bytes are written, for other threads
    uint32_t depth;                // may pass MAX_TAG_DEPTH, by pushes that did nothing
    uint16_t marks[MAX_TAG_DEPTH]; // `len` before each push
    char bytes[MAX_TAG_BYTES];
};

/** CPU time, and the stack that it went to last. Whoever has set `is_busy` may touch the rest. */
struct cpu_account {
    atomic_bool is_busy;
    bool has_stack;
    struct ticker ticker;
    int64_t period_ns;    // 0 while not sampled
    int64_t paid_ns;      // how far along the thread's CPU clock samples reach
    int64_t last_tick_ns; // on that clock, of the perf event
    int64_t timer_due_ns; // on that clock too
    uint32_t misses;      // timer ticks since the last that found the kernel's time
};

struct wall_account {
    // Time in which it was running or ready to. The next CPU sample carries it.
    _Atomic int64_t running_ns;
    _Atomic uint32_t running_samples;

    // Under the lock of the list.
    int64_t looked_ns, cpu_ns; // at the last look; the CPU clock is -1 unless it was blocked
    int64_t blocked_ns;        // not sent yet
    uint32_t blocked_samples;
};

struct probe_thread {
    _Alignas(16) uint8_t signal_stack[SIGNAL_STACK_SIZE]; // unless the program gives it another
    uint8_t work_stack[48 * 1024];                        // for our handler

    struct probe_thread *next;
    _Atomic pid_t tid;        // 0 when the record is free, and -1 when it is promised
    atomic_bool is_bound;     // the thread knows its record, and will hand it back
    void *(*routine)(void *); // what the thread was started with, if we saw that
    void *argument;
    char name[COMM_SIZE];
    int64_t named_ns;
    struct own_stack own_stack;
    struct cpu_account cpu;
    struct wall_account wall;
    struct thread_tags tags;

    struct probe_stack tick_stack, hook_stack, blocked_stack;
};

/** The calling thread's record, if it has found it yet. */
extern THREAD_LOCAL struct probe_thread *this_thread;

/** Every record there is. Signal-safe. */
#define each_thread(thread)                                                                        \
    for (struct probe_thread *thread = first_thread; thread; thread = thread->next)
extern struct probe_thread *_Atomic first_thread __attribute__((visibility("hidden")));

/** Returns the calling thread's record, making one if need be. NULL if it is ending or memory is
 * out. */
struct probe_thread *thread_self(void);

/** The same for a handler, which only finds a record that was made for it. Signal-safe. */
struct probe_thread *thread_self_in_handler(void);

/** Returns a record for a thread that is about to be started, or NULL. */
struct probe_thread *thread_promise(void);

/** The new thread takes the record that was promised to it. */
void thread_arrive(struct probe_thread *thread);

/** Sets how every thread is sampled from now on. A period of 0 stops. Returns 0 or an errno. */
int threads_set_period(int64_t period_ns, bool use_perf_events);

/** Has ticks come as another signal, if a signalfd with this mask would take them. */
void threads_make_way(const sigset_t *claimed);

/** Adds a sample's thread and tags, after its frames. `is_self` refreshes the name. Signal-safe. */
void thread_describe(struct probe_thread *thread, bool is_self, struct sample_event *sample);

/** Reads a file of /proc/self/task/TID into a C string, which is empty on failure. */
void thread_read_file(pid_t tid, const char *name, char *out, size_t size);

/** The lock of the list. It is never taken in a handler, and raises profiler_depth. */
void threads_lock(void);
void threads_unlock(void);

void threads_after_fork(void);
