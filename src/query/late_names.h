// Names the native frames that were stored without one, from the symbols that their tenant has
// uploaded since. Stored profiles never change: each merge gets a renamed dictionary of its own.
//
// Threads: any.
#pragma once

#include "store/dictionary.h"
#include "store/view.h"

/** The stacks of a dictionary that a merge uses: those whose sum is not 0. */
struct used_stacks {
    const struct dictionary *dictionary;
    const int64_t *sums;
};

/**
 * If uploaded symbols name a frame of a used stack, makes the zeroed `named` a dictionary to merge
 * from instead. A used stack has the same id there, so `sums` holds for it too; all other ids
 * differ. Otherwise `named->symbols` stays NULL, at little cost. Call dictionary_deinit() either
 * way.
 *
 * Damaged symbols leave their frames unnamed, and add to the view's warnings.
 */
struct pyro_error *late_names_apply(struct store_view *view, const char *tenant,
                                    struct used_stacks used, struct dictionary *named);

/** Sets *out if the tenant has uploaded symbols for a build id. */
struct pyro_error *late_names_exist(struct store *store, const char *tenant, const char *build_id,
                                    bool *out);
