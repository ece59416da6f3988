// Ranges of addresses or of offsets, each of which belongs to something.
#pragma once

#include "symbol/dwarf/cursor.h"

struct range {
    uint64_t start, end, owner;
};

typedef VEC(struct range) range_list;

/** Whether an address is where linkers put the code that they discard, over real code's. */
static inline bool address_is_discarded(uint64_t address)
{
    return address <= 1 || address >= UINT64_MAX - 1;
}

/** Adds a range of addresses, unless it is empty, discarded or beyond the budget. */
void ranges_add(struct budget *budget, range_list *list, struct range range);

void ranges_sort(range_list *list);

/** Returns the range of a sorted list that holds an address, or NULL. */
const struct range *ranges_find(const range_list *list, uint64_t address);

/** Returns the lowest address above this one for which ranges_find() differs, or UINT64_MAX. */
uint64_t ranges_next_change(const range_list *list, uint64_t address);
