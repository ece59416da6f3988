// Numbers the distinct label sets that series have once they are cut down to some names.
#pragma once

#include "base/intern.h"
#include "store/labels.h"

/** Set the first three fields of a zeroed one. */
struct label_groups {
    const char *const *names;
    size_t name_count;
    bool keeps_all;       // whatever the names, but for LABEL_BUILD_ID
    struct intern packed; // the groups' labels, by their ids
    struct buf scratch;
};

void label_groups_deinit(struct label_groups *groups);

bool label_groups_keeps(const struct label_groups *groups, const char *name);

/** Gives the id of the group that sorted labels belong to, adding it if it is new. */
struct pyro_error *label_groups_add(struct label_groups *groups, struct series_labels labels,
                                    uint32_t *id);

/** Copies a group's labels into `arena`. */
struct pyro_error *label_groups_copy(const struct label_groups *groups, uint32_t id,
                                     struct arena *arena, struct series_labels *out);
