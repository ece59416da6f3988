// Prometheus-style selectors, such as {service_name="api", pod=~"api-.*"}.
//
// Threads: one at a time, even for matching.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "store/block/label_index.h"

struct matcher {
    const char *name, *value;
    bool is_negated;
    struct regex *regex; // NULL for = and !=
};

/** Matchers that must all hold. A zeroed one is ready, and matches everything. */
struct selector {
    VEC(struct matcher) matchers;
    struct arena arena;
};

/**
 * Adds the matchers of one selector. A name before the braces is matched with __name__, or with
 * __profile_type__ if it has a colon.
 */
struct pyro_error *selector_parse(struct selector *selector, const char *text);
void selector_deinit(struct selector *selector);

/** A missing label counts as "". A regex that takes too long is PYRO_ERROR_LIMIT. */
struct pyro_error *selector_matches(struct selector *selector, struct series_labels labels,
                                    bool *out);

/** Gives a filter that admits what the selector matches, for as long as that stays as it is. */
struct pyro_error *selector_as_filter(struct selector *selector, struct label_filter *out);

/** Returns the value that an equality demands of a label, or NULL. */
const char *selector_demands(const struct selector *selector, const char *name);
