// What the queries ask of the store. Nothing here holds a lock when it returns, so an upload
// waits at most for a snapshot to be taken, however slow the query.
//
// Threads: any, but one at a time for each reader.
#pragma once

#include "base/map.h"
#include "store/catalog/catalog.h"
#include "store/snapshot.h"
#include "store/vector.h"

struct store;

struct pyro_error *store_scan(struct store *store, const struct catalog_scan *scan);
struct pyro_error *store_times(struct store *store, const char *tenant, struct catalog_times *out);

/**
 * Reads the profiles of one dictionary after another. What damage has made unreadable is counted
 * under FRAME_DAMAGED. Set the first two fields of a zeroed one.
 */
struct store_reader {
    struct store *store;
    struct buf *warnings; // gets a line for each damaged file; may be NULL

    const struct dictionary *dictionary; // the open one, which does not change

    struct epoch *epoch;
    struct snapshot snapshot;
    struct buf record;
    struct map warned; // by segment
};

void store_reader_deinit(struct store_reader *reader);

/** Opens a dictionary in place of the last. It has the stacks of every profile scanned so far. */
struct pyro_error *store_reader_open(struct store_reader *reader, uint64_t dictionary);

/** Adds a profile of the open dictionary to sums[stack]. */
struct pyro_error *store_reader_add(struct store_reader *reader,
                                    const struct catalog_profile *profile, int64_t *sums);

/** Replaces the content of `out` with a profile's values by stack. */
struct pyro_error *store_reader_values(struct store_reader *reader,
                                       const struct catalog_profile *profile, vector_entries *out);

/** As store_reader_values(), for the shares that have a span or a trace id. */
struct pyro_error *store_reader_spans(struct store_reader *reader,
                                      const struct catalog_profile *profile, vector_entries *out);
