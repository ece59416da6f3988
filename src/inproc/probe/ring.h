// The writing end of a region's ring, for any number of threads and handlers. Signal-safe.
#pragma once

#include "inproc/probe/probe.h"

/** Returns zeroed room for an event, with its size filled in, or NULL if the ring is full. */
struct event_header *ring_reserve(struct region *region, size_t size);

ALWAYS_INLINE void ring_publish(struct event_header *event, enum event_type type)
{
    __atomic_store_n(&event->type, type, __ATOMIC_RELEASE);
}

/** Sends a copy of a sample. False if there was no room, or no sample: it is then counted as lost.
 */
bool ring_send_sample(enum event_type type, const struct sample_event *identity,
                      const struct sample_event *values);
