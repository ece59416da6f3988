#include "store/recall.h"

#include <string.h>

enum {
    FEWEST_SETS = 64,
    MOST_SETS = 8192
};

void recall_expect(struct recall *recall, size_t ids)
{
    if (ids < FEWEST_SETS || ids <= 2 * recall->set_count || recall->set_count == MOST_SETS)
        return;
    struct recall larger = {.set_count = FEWEST_SETS};
    while (2 * larger.set_count < ids && larger.set_count < MOST_SETS)
        larger.set_count *= 2;
    if (!(larger.sets = aligned_alloc(sizeof *larger.sets, recall_bytes(&larger))))
        return;
    memset(larger.sets, 0, recall_bytes(&larger));
    for (size_t i = 0; i < recall->set_count; i++)
        for (const struct recalled *old = recall->sets[i]; old < recall->sets[i] + RECALL_WAYS;
             old++)
            if (old->id)
                recall_put(&larger, (struct fingerprint){old->low, old->high}, old->id);
    recall_deinit(recall);
    *recall = larger;
}

void recall_deinit(struct recall *recall)
{
    free(recall->sets);
    *recall = (struct recall){0};
}

// The first to come are the most common, so in a full set only the last way takes turns.
void recall_put(struct recall *recall, struct fingerprint print, uint32_t id)
{
    if (!recall->set_count)
        return;
    struct recalled *set = recall->sets[print.high & (recall->set_count - 1)];
    size_t way = 0;
    while (way + 1 < RECALL_WAYS && set[way].id)
        way++;
    set[way] = (struct recalled){print.high, (uint32_t)print.low, id};
}
