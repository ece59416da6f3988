// Finds the series and the profiles that a query is about.
#pragma once

#include "query/query.h"
#include "store/scan.h"

struct visitor {
    /** Optional. The labels are sorted, and valid during the call. A series may come again. */
    struct pyro_error *(*on_series)(void *context, struct series_labels labels,
                                    struct series_tag *tag);

    /** Optional. The tag has the `group` and `series` that on_series gave. */
    struct pyro_error *(*on_profile)(void *context, const struct stored_profile *profile,
                                     struct series_tag tag);
    void *context;

    /** Also visits the series of the same type and service that the selectors do not match. */
    bool wants_neighbours;

    /** A zeroed one in which the profiles can then be read, or NULL. */
    struct store_view *view;

    // As in struct store_scan.
    enum rollup_use rollups;
    int64_t rollups_from_ms;
};

/** Refuses a reversed range, and a query without a type if one is needed. */
struct pyro_error *query_check(const struct query *query, bool needs_type);

/** Visits each matching series that has a profile in range. */
struct pyro_error *query_scan(struct store *store, const struct query *query,
                              const struct visitor *visitor);
