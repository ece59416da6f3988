// Sampling of allocations, and the set of sampled blocks that are live.
//
// Sample points fall on the bytes that a thread allocates as a Poisson process, so a block of size
// s is chosen with probability 1 - exp(-s / interval), whatever came before it.
#pragma once

#include "inproc/probe/heap_live.h"
#include "inproc/probe/probe.h"

struct heap_budget {
    uint64_t allocated;   // by this thread, while the heap was profiled
    uint64_t next_sample; // the byte to sample, counted the same way
    uint64_t interval;    // that next_sample was drawn for; 0 in a new thread
};
extern THREAD_LOCAL struct heap_budget heap_budget;

/** The slow part of heap_count(). It keeps errno. */
void heap_sample(uint64_t key, size_t size, const void *return_address);

/** Counts a block that was just allocated for the code at `return_address`. */
static inline void heap_count(uint64_t key, size_t size, const void *return_address)
{
    heap_budget.allocated += size;
    if (__builtin_expect((int64_t)(heap_budget.allocated - heap_budget.next_sample) > 0 ||
                             heap_budget.interval != PROBE(heap_interval_bytes),
                         0))
        heap_sample(key, size, return_address);
}

/** Counts a block that is about to be allocated, unless that would take heap_sample(). */
static inline bool heap_count_ahead(size_t size)
{
    uint64_t allocated = heap_budget.allocated;
    if (size > heap_budget.next_sample - allocated ||
        heap_budget.interval != PROBE(heap_interval_bytes))
        return false;
    heap_budget.allocated = allocated + size;
    return true;
}

/** Forgets every live block. Call it while PYRO_HEAP is off, before turning it on. */
void heap_reset(void);

/** Call it in a forked child, whose live set is no longer the parent's. */
void heap_after_fork(void);
