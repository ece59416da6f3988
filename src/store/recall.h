// Remembers the ids that a dictionary gave lately, by a fingerprint of the content. One read from
// memory here takes the place of a dozen in its tables. A zeroed one remembers nothing.
//
// 96 bits of a fingerprint are kept, so two of them agree far more rarely than memory fails.
#pragma once

#include "base/hash.h"

enum {
    RECALL_WAYS = 4 // a set fills a line of the processor's cache
};

struct recalled {
    uint64_t high;
    uint32_t low, id;
};

struct recall {
    struct recalled (*sets)[RECALL_WAYS];
    size_t set_count;
};

/** Makes room for about so many ids, if it can. */
void recall_expect(struct recall *recall, size_t ids);
void recall_deinit(struct recall *recall);

/** Makes a later recall_get() quicker. */
static inline void recall_prefetch(const struct recall *recall, struct fingerprint print)
{
    if (recall->set_count)
        __builtin_prefetch(recall->sets[print.high & (recall->set_count - 1)]);
}

/** Returns the id, or 0. */
static inline uint32_t recall_get(const struct recall *recall, struct fingerprint print)
{
    if (!recall->set_count)
        return 0;
    const struct recalled *set = recall->sets[print.high & (recall->set_count - 1)];
    uint32_t id = 0;
    for (size_t way = 0; way < RECALL_WAYS; way++)
        id |= set[way].id &
              -(uint32_t)((set[way].high == print.high) & (set[way].low == (uint32_t)print.low));
    return id;
}

void recall_put(struct recall *recall, struct fingerprint print, uint32_t id);

static inline size_t recall_bytes(const struct recall *recall)
{
    return recall->set_count * sizeof *recall->sets;
}
