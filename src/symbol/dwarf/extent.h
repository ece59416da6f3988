// The addresses that an entry's code takes up.
#pragma once

#include "symbol/dwarf/unit.h"

/** Adds the ranges that these attributes of an entry of `unit` give, with an owner. */
void extent_add(const struct unit *unit, const struct value attributes[ATTR_COUNT], uint64_t owner,
                range_list *list);
