#include "net/fork_gate.h"

#include "base/clock.h"
#include "base/thread.h"

// The loader may be waiting for the thread that forks, so that thread cannot wait for ever.
#define FORK_PATIENCE_NS (2 * NS_PER_SEC)

#define OPEN_GATE PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP

static pthread_rwlock_t gate = OPEN_GATE; // users of the libraries read, and fork() writes
static __thread bool has_closed_gate;
static bool was_forked_inside;

int fork_gate_enter(void)
{
    return pthread_rwlock_rdlock(&gate);
}

void fork_gate_leave(const int *unused)
{
    (void)unused;
    pthread_rwlock_unlock(&gate);
}

static void before_fork(void)
{
    INSIDE_PROFILER;
    struct timespec deadline = timespec_of_ns(clock_wall_ns() + FORK_PATIENCE_NS);
    has_closed_gate = !pthread_rwlock_timedwrlock(&gate, &deadline);
}

static void after_fork_in_parent(void)
{
    if (has_closed_gate)
        pthread_rwlock_unlock(&gate);
}

static void after_fork_in_child(void)
{
    after_fork_in_parent();
    was_forked_inside |= !has_closed_gate;
    gate = (pthread_rwlock_t)OPEN_GATE; // it still counts the parent's waiting threads
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

bool fork_gate_was_broken(void)
{
    return was_forked_inside;
}
