// Finds the series that have a profile in a range, and those profiles or roll-ups of them.
#pragma once

#include "store/view.h"

/** What the caller says of a series. It comes back with the series' profiles. */
struct series_tag {
    bool is_wanted;
    uint32_t group; // no roll-up mixes two
    uint32_t series;
};

enum rollup_use {
    ROLLUPS_NONE,
    ROLLUPS_PLAIN,    // in place of their profiles
    ROLLUPS_WEIGHTED, // beside their profiles, which are then STORED_IN_ROLLUP
};

struct store_scan {
    const char *tenant;
    const char *service, *type; // NULL for any
    int64_t start_ms, end_ms;   // inclusive

    /** It only saves time: on_series may still get what it refuses. */
    struct label_filter filter;

    enum rollup_use rollups;
    int64_t rollups_from_ms; // if that is later than the start

    /** A series may come several times. Its labels are sorted, and valid during the call. */
    struct pyro_error *(*on_series)(void *context, struct series_labels labels,
                                    struct series_tag *tag);

    /** Optional. Profiles come in no order. */
    struct pyro_error *(*on_profile)(void *context, const struct stored_profile *profile,
                                     struct series_tag tag);
    void *context;
};

/** Sees each commit whole or not at all. An error from a callback ends it. */
struct pyro_error *store_scan(struct store_view *view, const struct store_scan *scan);

/** The same for one bundle, whatever its key. One that has gone is ERROR_CONFLICT. */
struct pyro_error *store_scan_bundle(struct store_view *view, const struct store_scan *scan,
                                     uint64_t id);

struct pyro_error *store_times(struct store *store, const char *tenant, struct catalog_times *out);
