// The set of sampled blocks that are live: region->live, in buckets, with no lock. In front of it
// stands a filter that counts the entries of each hash, so that most frees end after one load.
#pragma once

#include "inproc/region.h"

enum {
    LIVE_ADDRESS_BITS = 48,
    LIVE_FILTER_BITS = 16,
};

/** A custom allocator's first block often has the address of the malloc block that it came from. */
enum block_origin {
    FROM_HOOK = 1,
    FROM_RECORD_CALL = 2,
};

/** `block` is a key under a serial number, which tells apart the lives of one address. */
struct live_entry {
    uint64_t block; // 0: none
    uint32_t slot;
};

extern _Atomic uint8_t live_filter[1 << LIVE_FILTER_BITS] __attribute__((visibility("hidden")));

static inline uint64_t live_key(const void *pointer, enum block_origin origin)
{
    uint64_t address = (uintptr_t)pointer & ((UINT64_C(1) << LIVE_ADDRESS_BITS) - 1);
    return address | (uint64_t)origin << LIVE_ADDRESS_BITS;
}

/** Only the address counts: the shift drops the bits above it. */
static inline size_t live_hash(uint64_t key)
{
    return key * (UINT64_C(0x9e3779b97f4b) << (64 - LIVE_ADDRESS_BITS)) >> (64 - LIVE_FILTER_BITS);
}

static inline bool live_may_hold(uint64_t key_or_address)
{
    const _Atomic uint8_t *count = &live_filter[live_hash(key_or_address)];
    return __builtin_expect(atomic_load_explicit(count, memory_order_relaxed), 0);
}

/** Adds a block, in place of any whose free we missed. Gives no entry if its bucket is full. */
struct live_entry live_add(uint64_t key);

struct live_entry live_find(uint64_t key);

/** Does nothing if the entry is none, or has gone already. */
void live_remove(struct live_entry entry);

/** Call it before the address can be handed out again. */
static inline void live_forget(const void *pointer, enum block_origin origin)
{
    if (live_may_hold((uintptr_t)pointer))
        live_remove(live_find(live_key(pointer, origin)));
}

void live_remove_all(void);

/** For a process with one thread, whose region is about to be replaced by an empty one. */
void live_clear_filter(void);
