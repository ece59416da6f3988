#include "inproc/probe/heap.h"

#include <errno.h>

#include "inproc/probe/heap_math.h"

#define MAX_BYTES 0x1p62

THREAD_LOCAL struct heap_budget heap_budget;

static void draw_next_sample(uint64_t from, uint64_t interval)
{
    double distance = exponential_of(probe_random()) * (double)interval;
    heap_budget.next_sample = from + (uint64_t)MIN(distance, MAX_BYTES);
    heap_budget.interval = interval;
}

// Rounded up or down at random, so that it is right on average even for intervals of a few bytes.
static int64_t bytes_stood_for(size_t size, uint64_t interval)
{
    double bytes = (double)size / chance_under((double)size / (double)interval);
    bytes += (double)(probe_random() >> 48) * 0x1p-16;
    return (int64_t)MIN(bytes, MAX_BYTES);
}

static void emit(uint64_t key, size_t size, uint64_t interval, const void *return_address)
{
    INSIDE_PROFILER;
    const struct probe_stack *stack = probe_capture(return_address);
    struct live_entry entry = live_add(key);
    struct probe_values values = {.amount = bytes_stood_for(size, interval),
                                  .extra = (int64_t)size,
                                  .block = entry.block,
                                  .live_slot = entry.slot};
    if (!probe_emit(EVENT_ALLOC, stack, values))
        live_remove(entry);
}

void heap_sample(uint64_t key, size_t size, const void *return_address)
{
    uint64_t interval = PROBE(heap_interval_bytes);
    if (!interval)
        return;
    int saved_errno = errno;

    // The distribution has no memory, so a budget may be drawn afresh at any byte, or rest while
    // profiling is off. This block must then face the new one.
    if (heap_budget.interval != interval)
        draw_next_sample(heap_budget.allocated - size, interval);
    if ((int64_t)(heap_budget.allocated - heap_budget.next_sample) > 0) {
        draw_next_sample(heap_budget.allocated, interval);
        if (size && !profiler_depth && (PROBE(kinds) & PYRO_HEAP))
            emit(key, size, interval, return_address);
    }
    errno = saved_errno;
}

void heap_reset(void)
{
    live_remove_all();
}

void heap_after_fork(void)
{
    live_clear_filter();
}
