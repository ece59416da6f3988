// Names the native frames that were stored without one, from the symbols that their tenant has
// uploaded since. Stored profiles never change: each merge gets a renamed dictionary of its own.
//
// Threads: any.
#pragma once

#include "store/dictionary.h"

struct store;

/** The stacks of a dictionary that a merge uses: those below `count` whose sum is not 0. */
struct used_stacks {
    const struct dictionary *dictionary;
    const int64_t *sums;
    size_t count;
};

/**
 * If uploaded symbols name a frame of a used stack, makes the zeroed `named` a dictionary to merge
 * from instead. A used stack has the same id there, so `sums` holds for it too; all other ids
 * differ. Otherwise `named->symbols` stays NULL, at little cost. Call dictionary_deinit() either
 * way.
 *
 * Damaged symbols leave their frames unnamed, and add a line to `warnings`, which may be NULL.
 */
struct pyro_error *late_names_apply(struct store *store, const char *tenant,
                                    struct used_stacks used, struct buf *warnings,
                                    struct dictionary *named);
