// The store: opening it. store/intake.h puts profiles in, query/query.h gets them out, and
// store/upkeep.h removes them. docs/storage.md gives the format.
//
// Threads: any number may call in at once, except during store_close().
#pragma once

#include "base/log.h"
#include "profile/profile.h"
#include "profile/series_labels.h"
#include "store/s3/address.h"

struct store;

enum {
    STORE_MEMORY_MIB = 256,
    STORE_CACHE_MIB = 2048
};

/** With a NULL URL the store is embedded. No string is used after store_open(). */
struct cluster_options {
    const char *postgres_url;
    struct s3_settings s3;
    uint64_t cache_bytes; // of the bucket, on the local disk; STORE_CACHE_MIB
    bool does_no_upkeep;  // unless it is asked to

    /** Names of other work that the nodes split between them, with a NULL after them; or NULL. */
    const char *const *duties;
};

/** Zero means the default. */
struct store_options {
    const char *path;      // the folder, which is created if need be; in a cluster, for the cache
    const struct log *log; // must outlive the store
    size_t memory_bytes;   // for dictionaries, compaction and caches; STORE_MEMORY_MIB
    size_t epoch_bytes;    // an epoch that outgrows this ends; a part of the above
    size_t block_weight;   // the most memory for making one block; a part of it too
    size_t queue_bytes;    // uploads that wait for the disk; 64 MiB

    // With zero, these have no effect.
    int64_t retention_ms, raw_retention_ms;
    uint64_t max_disk_bytes;
    double min_free_percent;

    /** Leaves compaction and retention to store_maintain(), in place of a thread. */
    bool is_maintained_by_hand;

    // Limits on uploads; store/limits.h has their defaults.
    size_t max_labels, max_stack_depth;
    size_t max_series; // of one tenant, among those that have had uploads lately

    struct cluster_options cluster;

    /** Stands in for the wall clock, in nanoseconds since the Unix epoch. */
    int64_t (*now_ns)(void);
};

/**
 * Opens the store in a folder, or starts one there. A folder that another process has open, or that
 * a newer version wrote, is refused and left as it is.
 */
struct pyro_error *store_open(const struct store_options *options, struct store **out);

/** Completes the batches that were submitted, and frees the store. Accepts NULL. */
void store_close(struct store *store);
DEFINE_RELEASE(store_release, struct store, store_close)

/** Returns where its data is, for messages. */
const char *store_name(const struct store *store);

/**
 * Whether one piece of a duty is this node's at this moment, and so no other's. `piece` must be the
 * same text on every node. An embedded store has them all.
 */
bool store_has_duty(struct store *store, const char *duty, const char *piece);

struct store_upload {
    /** In any order. __name__ is required, and service_name defaults to "unknown_service". */
    struct series_labels labels;

    /** Each of its sample types becomes a series. Its own time_ns is not looked at. */
    const struct pyro_profile *profile;

    /** The start that the client gave, since the Unix epoch. 0 means now. */
    int64_t time_ns;

    /**
     * The bytes that the profile was read from. An upload with the tenant, labels, time and body of
     * one from an earlier batch of the last 15 minutes is a retry: it succeeds and counts once.
     * With NULL it is never a retry, nor is it with no time.
     */
    const void *body;
    size_t body_len;

    /** If not NULL, a UUID from the client. It lets an upload with no time be taken for a retry. */
    const char *id;
};

/** Receives a batch's outcome and owns `error`. It runs on the writer's thread: keep it brief. */
typedef void store_done_fn(void *context, struct pyro_error *error);
