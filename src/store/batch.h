// A batch of uploads that has been checked and encoded, and needs only to be written.
#pragma once

#include "store/catalog/catalog.h"
#include "store/epochs.h"
#include "store/rows.h"
#include "store/split.h"

struct batch_profile {
    struct stored_profile row; // whose vector is in the batch's `vectors`
    uint32_t series;           // in its epoch
};

struct batch_upload {
    struct epoch *epoch; // which stays in memory until its additions are written
    bool has_key;
    struct upload_key key;
    size_t first_profile, profile_count;
};

struct batch {
    VEC(struct batch_upload) uploads; // those that have samples
    VEC(struct batch_profile) profiles;
    struct map services; // by the hash of their names
    struct buf vectors;
    struct arena arena;
    size_t bytes; // about how much memory it takes
    struct batch_usage usage;
    struct store_stats tally; // what to count once it is stored

    store_done_fn *done;
    void *context;
    STAILQ_ENTRY(batch) queue;
};

STAILQ_HEAD(batch_queue, batch);

/** Returns an empty batch, or NULL when out of memory. */
struct batch *batch_create(void);

/** Adds an upload's stacks to its dictionary, and its series to the batch: all of them, or none. */
struct pyro_error *batch_add(struct batch *batch, struct epochs *epochs,
                             const struct store_upload *upload, const struct split *split);

void batch_destroy(struct batch *batch);
