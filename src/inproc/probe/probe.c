#include "inproc/probe/probe.h"

#include <errno.h>
#include <sys/auxv.h>

#include "inproc/probe/code_map.h"
#include "inproc/probe/cpu.h"
#include "inproc/probe/cpu_state.h"
#include "inproc/probe/heap.h"
#include "inproc/probe/lock.h"
#include "inproc/probe/ring.h"
#include "inproc/probe/signals.h"
#include "inproc/probe/system.h"
#include "inproc/probe/wall.h"

struct probe probe;

static _Atomic int64_t noted_cpu_ns; // the process's clock when `cpu_ns` last grew; -1 while off

static THREAD_LOCAL uint64_t random_state;

uint64_t probe_random(void)
{
    if (!random_state)
        random_state = (uint64_t)system_time_ns(CLOCK_MONOTONIC) ^ (uint64_t)system_tid() << 40;
    random_state += 0xa0761d6478bd642f;
    __uint128_t product = (__uint128_t)random_state * (random_state ^ 0xe7037ed1a0b428db);
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

__attribute__((noinline)) const struct probe_stack *probe_capture(const void *return_address)
{
    int saved_errno = errno;
    struct probe_thread *thread = thread_self();
    if (thread) {
        struct unwind_cursor cursor = {0};
        cursor_of_here(&cursor);
        walk_stack(&cursor, &thread->own_stack, (uint64_t)return_address & ARCH_CODE_ADDRESS_MASK,
                   &thread->hook_stack);
        thread_describe(thread, true, &thread->hook_stack.event.sample);
    }
    errno = saved_errno;
    return thread ? &thread->hook_stack : NULL;
}

bool probe_emit(enum event_type type, const struct probe_stack *stack, struct probe_values values)
{
    struct sample_event event = {
        .amount = values.amount,
        .extra = values.extra,
        .block = values.block,
        .live_slot = values.block ? values.live_slot : NO_LIVE_SLOT,
        .samples = 1,
        .flags = values.flags,
    };
    return ring_send_sample(type, stack ? &stack->event.sample : NULL, &event);
}

void probe_set_region(struct region *region)
{
    static bool has_code_map;
    if (!has_code_map)
        code_map_init();
    has_code_map = true;
    noted_cpu_ns = -1;
    probe.region = region;
}

void probe_flush(void)
{
    threads_lock();
    if (noted_cpu_ns >= 0) {
        int64_t now_ns = system_cpu_ns(CLOCK_PROCESS_CPUTIME_ID);
        probe.region->cpu_ns += now_ns - atomic_exchange(&noted_cpu_ns, now_ns);
    }
    each_thread(thread)
    {
        if (thread->tid > 0) {
            wall_flush(thread);
            cpu_flush(thread);
        }
    }
    threads_unlock();
}

// The first sight of a binary is slow, and shuts other threads out of looking for theirs.
static void meet_main_binaries(void)
{
    probe_capture(NULL);
    struct placement unused;
    code_map_find(getauxval(AT_ENTRY), &unused);
    code_map_find((uint64_t)pthread_setspecific, &unused);
}

int probe_configure(const struct probe_settings *settings)
{
    INSIDE_PROFILER;
    bool ticks = settings->kinds & (PYRO_CPU | PYRO_WALL);
    int64_t period_ns = ticks ? NS_PER_SEC / settings->hz : 0;
    threads_lock();
    int errnum = ticks ? signals_install() : 0;
    threads_unlock();
    if (errnum)
        return errnum;
    if (!(settings->kinds & PYRO_WALL))
        wall_set_period(0);
    probe_flush();
    noted_cpu_ns = ticks ? system_cpu_ns(CLOCK_PROCESS_CPUTIME_ID) : -1;

    if ((settings->kinds & ~probe.kinds) & PYRO_HEAP)
        heap_reset();
    if (settings->kinds) { // else a hook that is under way keeps what it began with
        probe.max_depth = settings->max_depth;
        probe.heap_interval_bytes = settings->heap_interval_bytes;
        probe.lock_interval_ns = settings->lock_interval_ns;
        if (!probe.kinds)
            meet_main_binaries();
    }
    probe.hooked_kinds = settings->hooked_kinds;
    probe.kinds = settings->kinds;
    errnum = threads_set_period(period_ns, settings->use_perf_events);
    return errnum || !(settings->kinds & PYRO_WALL) ? errnum : wall_set_period(period_ns);
}

void probe_after_fork(void)
{
    probe.kinds = probe.hooked_kinds = 0;
    probe.region = NULL;
    random_state = 0; // or the child would repeat its parent
    heap_after_fork();
    lock_after_fork();
    code_map_after_fork();
    signals_after_fork();
    threads_after_fork();
    wall_after_fork();
}
