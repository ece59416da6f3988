// Where a unit's functions are, what they lie in, and which calls were inlined into them.
#pragma once

#include "symbol/dwarf/unit.h"

/** Returns the offset of the entry of the function at an address, or 0. */
uint64_t functions_find(struct unit *unit, uint64_t address);

/** Returns the offset of what a function, or one of its scopes, lies in. 0 for the unit itself. */
uint64_t functions_parent(struct unit *unit, uint64_t offset);

struct inlined_call {
    uint64_t offset;
    size_t caller, depth; // the number of the call that it is in, or 0; and how many it is in
};

/** The calls that were inlined into one function, numbered from 1. Zeroed, it is of none. */
struct inlined_calls {
    uint64_t function;
    VEC(struct inlined_call) calls; // each after its caller
    range_list ranges;              // owned by the calls' numbers, and in their order
};

/**
 * Writes the offsets of up to `room` calls around an address in a function, outermost first, and
 * returns how many. `known` keeps what was read, for the next address in that function.
 */
size_t functions_calls_at(struct unit *unit, uint64_t function, uint64_t address,
                          struct inlined_calls *known, uint64_t *offsets, size_t room);

/** Returns the next address at which a function or an inlined call begins or ends, or UINT64_MAX.
 */
uint64_t functions_next_change(struct unit *unit, uint64_t address, struct inlined_calls *known);

void inlined_calls_deinit(struct inlined_calls *known, struct budget *budget);
