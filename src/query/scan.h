// Finds the series and the profiles that a query is about.
#pragma once

#include "query/query.h"
#include "store/read.h"

struct visitor {
    /** Optional. The labels are sorted, and valid during the call. */
    struct pyro_error *(*on_series)(void *context, struct series_labels labels);

    /** Optional. Gets the profiles of the series that came last. */
    struct pyro_error *(*on_profile)(void *context, const struct catalog_profile *profile);
    void *context;

    /** Also visits the series of the same type and service that the selectors do not match. */
    bool wants_neighbours;
};

/** Refuses a reversed range, and a query without a type if one is needed. */
struct pyro_error *query_check(const struct query *query, bool needs_type);

/** Visits each matching series that has a profile in range. */
struct pyro_error *query_scan(struct store *store, const struct query *query,
                              const struct visitor *visitor);
