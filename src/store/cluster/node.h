// A store as one node of a cluster: joining it, staying known to it, and its share of the work.
// docs/cluster.md says how the nodes keep out of each other's way.
//
// Threads: any.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "store/catalog/postgres/postgres.h"
#include "store/s3/s3.h"

struct store;

/** The duty of compaction, retention and removing files. Shard 0 also has what cannot be split. */
#define DUTY_UPKEEP "upkeep"
#define ALL_SHARDS UINT64_MAX

struct duty {
    const char *name;
    uint64_t shards;
};

struct node {
    struct postgres_catalog *catalog; // the store owns it
    struct s3 *s3;

    pthread_mutex_t beat_lock; // for a whole beat
    bool is_cut_off;
    pthread_t thread;
    bool has_thread;
    sem_t must_stop;

    pthread_mutex_t lock; // guards these two
    VEC(struct duty) duties;
    int64_t leased_until_ns;
    struct arena names; // of the duties

    int64_t swept_ms; // the keeper's
};

/** Opens the store's catalog and blobs. After an error too, the store must be closed. */
struct pyro_error *node_open(struct store *store);

/** Makes the node known, once the store's epochs are ready, and keeps it so. */
struct pyro_error *node_join(struct store *store);

/** Gives up its leases and epochs. Call it when the store writes no more. */
void node_leave(struct store *store);

/** Call it after the blobs are closed. Accepts NULL. */
void node_destroy(struct node *node);

/** Renews the leases, says what its queries may still read, and seals its epochs that have ended.
 */
struct pyro_error *node_beat(struct store *store);

/** Returns the shards of a duty that it holds at this moment, as bits. */
uint64_t node_shards(struct node *node, const char *duty);

/** Seals the epochs of all nodes, for one tenant or with NULL for all. */
struct pyro_error *node_seal_all(struct node *node, const char *tenant);
