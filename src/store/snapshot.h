// A dictionary as it was at one moment, which can be read while the original goes on growing.
//
// Only the tables of ids are copied. Strings and locations never move, so they are shared, and the
// original must outlive the snapshot. Everything can be read by id; nothing can be found or added.
#pragma once

#include "store/dictionary.h"

struct snapshot {
    struct dictionary dictionary;
    struct pyro_profile symbols;
    struct arena tables;
};

/** Fills a zeroed snapshot, which must not be moved afterwards. */
struct pyro_error *snapshot_take(struct snapshot *snapshot, const struct dictionary *from);

/** Leaves it zeroed. */
void snapshot_deinit(struct snapshot *snapshot);
