#include "inproc/probe/ring.h"

#include <linux/futex.h>
#include <string.h>

#include "inproc/probe/system.h"

SIGNAL_SAFE static struct event_header *begin_event(struct region *region, uint64_t at, size_t size)
{
    struct event_header *event = (void *)&region->ring[at & (region->ring_size - 1)];
    __atomic_store_n(&event->size, (uint32_t)size, __ATOMIC_RELAXED);
    return event;
}

SIGNAL_SAFE struct event_header *ring_reserve(struct region *region, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    uint64_t head, padding, used;
    do {
        uint64_t tail = atomic_load_explicit(&region->tail, memory_order_acquire);
        head = atomic_load_explicit(&region->head, memory_order_relaxed);
        uint64_t to_end = region->ring_size - (head & (region->ring_size - 1));
        padding = size > to_end ? to_end : 0;
        used = head + padding + size - tail;
        if (used > region->ring_size)
            return NULL;
    } while (!atomic_compare_exchange_weak(&region->head, &head, head + padding + size));

    struct event_header *event = begin_event(region, head + padding, size);
    if (padding)
        ring_publish(begin_event(region, head, padding), EVENT_PADDING);
    if (used > region->ring_size / 4 &&
        !atomic_load_explicit(&region->wake, memory_order_relaxed) &&
        !atomic_exchange(&region->wake, 1))
        SYSTEM(futex, &region->wake, FUTEX_WAKE, 1);
    return event;
}

SIGNAL_SAFE bool ring_send_sample(enum event_type type, const struct sample_event *identity,
                                  const struct sample_event *values)
{
    const size_t values_at = sizeof(struct event_header);
    const size_t identity_at = offsetof(struct sample_event, flags);
    struct region *region = atomic_load_explicit(&probe.region, memory_order_acquire);
    if (!region)
        return false;
    char *room = identity ? (char *)ring_reserve(region, sample_event_size(identity)) : NULL;
    if (!room) {
        region->lost_samples[type] += values->samples;
        region->lost_amount[type] += values->amount;
        if (type == EVENT_CPU) {
            region->lost_samples[EVENT_WALL] += values->wall_samples;
            region->lost_amount[EVENT_WALL] += values->extra;
        }
        return false;
    }
    memcpy(room + values_at, (const char *)values + values_at, identity_at - values_at);
    memcpy(room + identity_at, (const char *)identity + identity_at,
           sample_event_size(identity) - identity_at);
    ((struct sample_event *)room)->flags |= values->flags;
    ((struct sample_event *)room)->time_ns = system_time_ns(CLOCK_MONOTONIC);
    ring_publish((struct event_header *)room, type);
    return true;
}
