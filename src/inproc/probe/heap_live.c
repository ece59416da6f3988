#include "inproc/probe/heap_live.h"

#include "inproc/probe/probe.h"

enum {
    BUCKET_SLOTS = 16,
    HASHES_PER_BUCKET = (1 << LIVE_FILTER_BITS) / (LIVE_SLOTS / BUCKET_SLOTS),
    KEY_BITS = LIVE_ADDRESS_BITS + 2,
};
#define KEY_MASK ((UINT64_C(1) << KEY_BITS) - 1)
#define NO_ENTRY ((struct live_entry){.slot = NO_LIVE_SLOT})

// A count rises before its slot is filled and falls after it is emptied, so it is never too low.
_Atomic uint8_t live_filter[1 << LIVE_FILTER_BITS];

static uint32_t first_slot(size_t hash)
{
    return hash / HASHES_PER_BUCKET * BUCKET_SLOTS;
}

struct live_entry live_find(uint64_t key)
{
    struct region *region = PROBE(region);
    uint32_t first = first_slot(live_hash(key));
    for (uint32_t slot = first; region && slot < first + BUCKET_SLOTS; slot++) {
        uint64_t block = atomic_load_explicit(&region->live[slot], memory_order_relaxed);
        if ((block & KEY_MASK) == key)
            return (struct live_entry){block, slot};
    }
    return NO_ENTRY;
}

void live_remove(struct live_entry entry)
{
    struct region *region = PROBE(region);
    uint64_t expected = entry.block;
    if (entry.block && region &&
        atomic_compare_exchange_strong(&region->live[entry.slot], &expected, 0))
        live_filter[live_hash(entry.block)]--;
}

struct live_entry live_add(uint64_t key)
{
    static _Atomic uint64_t serial;
    struct region *region = PROBE(region);
    if (!region)
        return NO_ENTRY;
    if (live_may_hold(key))
        live_remove(live_find(key));

    size_t hash = live_hash(key);
    uint64_t block = key | serial++ << KEY_BITS;
    live_filter[hash]++;
    for (uint32_t slot = first_slot(hash); slot < first_slot(hash) + BUCKET_SLOTS; slot++) {
        uint64_t empty = 0;
        if (atomic_compare_exchange_strong(&region->live[slot], &empty, block))
            return (struct live_entry){block, slot};
    }
    live_filter[hash]--;
    return NO_ENTRY;
}

// Other threads may be freeing. Going by the filter also leaves unused pages untouched.
void live_remove_all(void)
{
    struct region *region = PROBE(region);
    for (size_t hash = 0; region && hash < ARRAY_LEN(live_filter); hash++) {
        if (!atomic_load_explicit(&live_filter[hash], memory_order_relaxed))
            continue;
        for (uint32_t slot = first_slot(hash); slot < first_slot(hash) + BUCKET_SLOTS; slot++)
            live_remove((struct live_entry){region->live[slot], slot});
    }
}

void live_clear_filter(void)
{
    for (size_t hash = 0; hash < ARRAY_LEN(live_filter); hash++)
        if (atomic_load_explicit(&live_filter[hash], memory_order_relaxed))
            live_filter[hash] = 0;
}
