// The part of a query's range for which each upload of an in-use type speaks.
#pragma once

#include "query/selection.h"
#include "store/cadence.h"

/** From `from_ms` up to but without `until_ms`. */
struct stretch {
    int64_t from_ms, until_ms;
};

typedef VEC(struct stretch) stretch_list;

struct coverage {
    struct stretch range;
    VEC(struct report) reports; // every upload of the selection's sources, by source and time
};

/**
 * As selection_read(), but lists the profiles that speak for some of the query's range, wherever
 * they are stamped, and fills a zeroed `coverage` for them.
 */
struct pyro_error *coverage_read(struct coverage *coverage, struct selection *selection,
                                 struct store *store, const struct query *query,
                                 struct meter *meter);
void coverage_deinit(struct coverage *coverage);

/** Returns the part of the range for which a selected profile speaks. */
struct stretch coverage_of(const struct coverage *coverage, const struct stored_profile *profile);

/**
 * Replaces the content of `out` with the disjoint stretches, in order, during which a source of
 * these profiles reported, if only in other series.
 */
struct pyro_error *coverage_of_sources(const struct coverage *coverage,
                                       const struct chosen *profiles, size_t count,
                                       stretch_list *out);
