// The profiles that a query is about, as a list to sort and read.
#pragma once

#include "query/label_groups.h"
#include "query/meter.h"
#include "store/catalog/catalog.h"

struct chosen {
    struct catalog_profile profile;
    uint32_t group, series; // ids in the selection's `groups` and `series`
};

/** A zeroed one puts all profiles in one group. Set the names of either table to tell more. */
struct selection {
    struct label_groups groups, series;
    VEC(struct chosen) profiles;
    struct intern ids; // the profile ids that the query allows; empty for all
};

/** Lists the profiles that the query's type, selectors, range and profile ids allow. */
struct pyro_error *selection_read(struct selection *selection, struct store *store,
                                  const struct query *query, struct meter *meter);
void selection_deinit(struct selection *selection);

bool selection_allows_id(const struct selection *selection, const struct catalog_profile *profile);

/** Sorts by dictionary, then by group, then as the profiles lie on disk. */
void selection_sort_for_reading(struct selection *selection);

/** Orders by group, then by time. Gives 0 for profiles of one group and one upload. */
int compare_uploads(const struct chosen *a, const struct chosen *b);

/** Sorts by compare_uploads(). */
void selection_sort_by_time(struct selection *selection);
