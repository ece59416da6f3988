#include "inproc/probe/lock.h"

#include <errno.h>
#include <time.h>

#include "base/clock.h"
#include "inproc/probe/lock_ledger.h"
#include "inproc/probe/walk.h"

int64_t lock_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

/** Returns the delay that this one stands for, or 0 if it is not chosen. */
static int64_t choose(int64_t delay_ns)
{
    if (delay_ns <= 0 || profiler_depth || !(PROBE(kinds) & PYRO_LOCK))
        return 0;
    uint64_t interval = PROBE(lock_interval_ns);
    if ((uint64_t)delay_ns >= interval)
        return delay_ns;
    return probe_random() % interval < (uint64_t)delay_ns ? (int64_t)interval : 0;
}

static const struct probe_stack *capture(const void *return_address)
{
    INSIDE_PROFILER;
    int saved_errno = errno;
    const struct probe_stack *stack = probe_capture(return_address);
    errno = saved_errno;
    return stack;
}

static void emit(enum event_type type, const struct probe_stack *stack, struct probe_values values)
{
    INSIDE_PROFILER;
    int saved_errno = errno;
    probe_emit(type, stack, values);
    errno = saved_errno;
}

struct lock_wait lock_wait_begin(const void *return_address)
{
    const struct probe_stack *stack = capture(return_address);
    return (struct lock_wait){stack, return_address, lock_clock_ns()};
}

void lock_wait_end(struct lock_wait wait, int64_t end_ns, uint32_t flags)
{
    int64_t delay_ns = end_ns - wait.start_ns, amount = choose(delay_ns);
    if (!amount)
        return;
    // A walk is cut short if it meets a new binary while another thread is looking one up. A long
    // wait weighs enough to be worth a second walk.
    if (delay_ns >= NS_PER_MS && wait.stack && (wait.stack->event.sample.flags & SAMPLE_TRUNCATED))
        wait.stack = capture(wait.return_address);
    emit(EVENT_LOCK_WAIT, wait.stack,
         (struct probe_values){.amount = amount, .extra = delay_ns, .flags = flags});
}

void lock_count(enum event_type type, int64_t delay_ns, const void *return_address)
{
    int64_t amount = choose(delay_ns);
    if (amount)
        emit(type, capture(return_address),
             (struct probe_values){.amount = amount, .extra = delay_ns});
}

void lock_after_fork(void)
{
    ledger_clear();
}
