// Translates the ids of one of a pprof file's tables, which are any 64-bit numbers but 0, to the
// profile's. Nearly every writer counts from 1, so those ids are looked up in an array.
#pragma once

#include <inttypes.h>

#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"

struct pprof_ids {
    const char *table;   // for messages
    VEC(uint32_t) dense; // the profile's id + 1, or 0 where the file has none
    struct map sparse;   // the same, for ids beyond `dense`
};

static inline struct pyro_error *pprof_ids_init(struct pprof_ids *ids, const char *table,
                                                size_t count)
{
    ids->table = table;
    return vec_resize(&ids->dense, count + 1) ? NULL : error_no_memory();
}

static inline void pprof_ids_deinit(struct pprof_ids *ids)
{
    vec_deinit(&ids->dense);
    map_deinit(&ids->sparse);
}

/** Returns the profile's id + 1, or 0. */
static inline uint32_t pprof_ids_slot(const struct pprof_ids *ids, uint64_t theirs)
{
    if (theirs < ids->dense.len)
        return ids->dense.items[theirs];
    const struct map_entry *entry = map_find(&ids->sparse, theirs);
    return entry ? (uint32_t)entry->number : 0;
}

static inline struct pyro_error *pprof_ids_define(struct pprof_ids *ids, uint64_t theirs,
                                                  uint32_t ours)
{
    if (!theirs)
        return error_new(PYRO_ERROR_CORRUPT, "its id is 0");
    if (pprof_ids_slot(ids, theirs))
        return error_new(PYRO_ERROR_CORRUPT, "id %" PRIu64 " is used twice", theirs);
    if (theirs < ids->dense.len) {
        ids->dense.items[theirs] = ours + 1;
        return NULL;
    }
    struct map_entry *entry = map_put(&ids->sparse, theirs);
    if (!entry)
        return error_no_memory();
    entry->number = ours + 1;
    return NULL;
}

static inline struct pyro_error *pprof_ids_find(const struct pprof_ids *ids, uint64_t theirs,
                                                uint32_t *ours)
{
    uint32_t slot = pprof_ids_slot(ids, theirs);
    *ours = slot - 1;
    return slot ? NULL : error_new(PYRO_ERROR_CORRUPT, "no %s has id %" PRIu64, ids->table, theirs);
}
