// The apps of Pyroscope 0.37, such as "shop.cpu", as views of the store's series.
//
// SDKs of different ages file one app under different types and service names, so an app is found
// by looking at what is there. docs/querying.md gives the rules.
#pragma once

#include "query/flameql.h"
#include "server/flamebearer.h"

/** It points into itself, so it must not be moved. A zeroed one may be deinitialised. */
struct legacy_selection {
    struct flameql flameql;
    struct query query;
    struct flamebearer_metadata metadata; // named after the app
    const char *unit;                     // of the values, as pprof spells it
    VEC(struct series_labels) sources;    // the services and types that make up the app
};

/**
 * Given `flameql`, and a `query` with a tenant and a range, narrows the query to the app and sets
 * the rest. An app that is not there selects nothing.
 */
struct pyro_error *legacy_select(struct store *store, struct legacy_selection *selection);
void legacy_selection_deinit(struct legacy_selection *selection);

/** Refuses the sides of a diff unless their values are in one unit. */
struct pyro_error *legacy_check_comparable(const struct legacy_selection *left,
                                           const struct legacy_selection *right);

struct legacy_apps {
    struct flamebearer_metadata *items; // in order of name
    size_t len;
};

/** Lists the apps of the series that a query selects. They live in `arena`. */
struct pyro_error *legacy_list_apps(struct store *store, const struct query *query,
                                    struct arena *arena, struct legacy_apps *out);
