// Finds where functions begin in code that has no CFI, such as musl's, from its instructions alone.
// A wrong guess costs little: it splits or joins functions that have no name anyway.
#pragma once

#include "base/vec.h"
#include "symbol/module.h"

struct code_place {
    uint64_t start;
};

typedef VEC(struct code_place) place_list;

/** Fills an empty list, in order. It stays empty when there is too much such code, or no memory. */
void function_starts_find(struct module *module, place_list *out);
