// The profiles that a query is about, as a list to sort and read.
#pragma once

#include "query/label_groups.h"
#include "query/meter.h"
#include "store/scan.h"

struct chosen {
    struct stored_profile profile;
    uint32_t group, series; // ids in the selection's `groups` and `series`
    double weight;          // for a merge to set
};

/** A zeroed one puts all profiles in one group. Set the names of either table to tell more. */
struct selection {
    struct label_groups groups, series;
    enum rollup_use rollup_use;
    int64_t rollups_from_ms;

    struct store_view view;
    VEC(struct chosen) profiles, rollups;
    struct intern ids; // the profile ids that the query allows; empty for all
};

/** Lists the profiles that the query's type, selectors, range and profile ids allow. */
struct pyro_error *selection_read(struct selection *selection, struct store *store,
                                  const struct query *query, struct meter *meter);
void selection_deinit(struct selection *selection);

bool selection_allows_id(const struct selection *selection, const struct stored_profile *profile);

/** Sorts by bundle, then by group, then as the profiles lie on disk. */
void selection_sort_for_reading(struct selection *selection);

/** Orders by group, then by time. Gives 0 for profiles of one group and one upload. */
int compare_uploads(const struct chosen *a, const struct chosen *b);

/** Sorts by compare_uploads(). */
void selection_sort_by_time(struct selection *selection);
