// The seam that knows what exists: bundles, segments, recent uploads and documents.
// Data is part of the store from the moment that the catalog has committed it.
//
// Threads: any, but one at a time for commit and find_uploads.
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "store/record.h"

typedef VEC(uint64_t) id_list;

/** What one segment holds of one epoch. */
struct catalog_part {
    struct place additions, vectors;
    const void *index; // store/part_index.h
    size_t index_len;
};

/** Whose profiles a bundle holds. `name` is their __name__. */
struct bundle_key {
    const char *tenant, *service, *name;
};

/** Profiles that share a dictionary: an epoch, whose parts lie in segments, or else a block. */
struct catalog_bundle {
    uint64_t id;
    struct bundle_key key;
    int64_t first_ms, last_ms; // of its profiles
    int64_t written_ms;        // when the latest of them came
    int64_t kept_until_ms;     // whatever the retention

    // Of a block.
    uint64_t size;      // 0 for an epoch
    uint32_t index_len; // that record ends the file
    uint64_t weight;    // about how much memory it takes to rewrite it
    bool is_thinned;

    // Of an epoch, oldest first.
    struct catalog_part *parts;
    size_t part_count;

    // In a shared catalog.
    bool is_sealed;       // it takes no more parts, and may be replaced
    size_t earlier_parts; // in a commit: how many the epoch must have by now
};

typedef VEC(struct catalog_bundle) bundle_list;

/** What makes two uploads the same one. */
struct upload_key {
    int64_t time_ns;
    uint64_t hash[2];
};

typedef VEC(struct upload_key) upload_key_list;

/** Everything in one segment. */
struct catalog_commit {
    uint64_t segment, size;
    int64_t now_ms;
    bundle_list epochs; // each with one part, and with the times of that
    upload_key_list uploads;
};

/** Bundles that go, and the blocks that take their place. */
struct catalog_change {
    id_list removed;
    bundle_list added;
};

struct catalog_filter {
    struct bundle_key key;    // NULL for any; a service needs a tenant
    int64_t start_ms, end_ms; // inclusive
    uint64_t id;              // if not 0, it alone counts
    bool with_parts;
    uint64_t shards; // of a shared catalog's services, as bits; 0 for all
};

#define EVERY_BUNDLE ((struct catalog_filter){.start_ms = INT64_MIN, .end_ms = INT64_MAX})

/** The highest ids that have ever been committed, or 0. A cluster's node has a range of its own. */
struct catalog_ids {
    uint64_t segment, bundle;
};

struct catalog_file {
    uint64_t file, size;
};

struct catalog_files {
    struct catalog_ids last;
    VEC(struct catalog_file) all; // in order of `file`
};

/** In bytes. */
struct catalog_usage {
    uint64_t segments, blocks, attachments, catalog;
};

struct catalog_times {
    bool found;
    int64_t oldest_ms, newest_ms;
};

/** A tenant's documents of one kind, such as its settings. */
struct shelf_key {
    const char *tenant, *kind;
};

/** A small named value, which may have a blob attached. */
struct document {
    const char *name;
    const void *value; // when read, a NUL follows it
    size_t len;
    int64_t time_ms;
    uint64_t blob, blob_len; // 0 without one
    struct shelf_key shelf;  // when read
};

typedef VEC(struct document) document_list;

struct document_change {
    struct shelf_key shelf;
    struct document document; // takes the place of any of its name
    bool is_removal;
    uint64_t former_blob; // a shared catalog checks that the name has this blob, or with 0 none
};

/**
 * One that is shared has other writers. Where one of those has come first, a change is refused
 * whole with ERROR_CONFLICT: an upload is there already, an epoch is sealed, a bundle or a document
 * has been replaced, or the file has been taken for a stray.
 */
struct catalog {
    const struct catalog_ops *ops;
    bool is_shared;
};

struct catalog_ops {
    /** Commits durably, or not at all. After a failure it is not known which, until settle. */
    struct pyro_error *(*commit)(struct catalog *, const struct catalog_commit *commit);

    /** Makes the outcome of every earlier commit final and durable. A shared catalog lacks it. */
    struct pyro_error *(*settle)(struct catalog *);

    struct pyro_error *(*find_uploads)(struct catalog *, const upload_key_list *keys,
                                       int64_t since_ms, bool *are_found);
    struct pyro_error *(*last_ids)(struct catalog *, struct catalog_ids *out);

    /** Appends bundles, in no order, as of one moment. They point into `arena`. */
    struct pyro_error *(*bundles)(struct catalog *, const struct catalog_filter *filter,
                                  struct arena *arena, bundle_list *out);

    /**
     * Commits as `commit` does. Appends the files that nothing uses any more to `freed`, unless it
     * is shared and so keeps that list itself.
     */
    struct pyro_error *(*replace)(struct catalog *, const struct catalog_change *change,
                                  id_list *freed);

    struct pyro_error *(*files)(struct catalog *, struct catalog_files *out);
    struct pyro_error *(*usage)(struct catalog *, struct catalog_usage *out);

    /** Forgets the keys of earlier uploads, and gives back the room that it no longer needs. */
    struct pyro_error *(*tidy)(struct catalog *, int64_t forget_before_ms);

    struct pyro_error *(*times)(struct catalog *, const char *tenant, struct catalog_times *out);

    /**
     * Appends the document of a name, or with NULL all, oldest first. They point into `arena`. A
     * NULL tenant or kind stands for any.
     */
    struct pyro_error *(*read_documents)(struct catalog *, struct shelf_key shelf, const char *name,
                                         struct arena *arena, document_list *out);

    /** Commits durably, or not at all. After a failure it is not known which, until a success. */
    struct pyro_error *(*change_documents)(struct catalog *, const struct document_change *changes,
                                           size_t count);

    void (*close)(struct catalog *);
};

enum catalog_access {
    CATALOG_CREATE,
    CATALOG_WRITE,
    CATALOG_READ, // perhaps while a server writes it
};

struct pyro_error *catalog_open_sqlite(const char *path, enum catalog_access access,
                                       struct catalog **out);

static inline void catalog_release(struct catalog **catalog)
{
    if (*catalog)
        (*catalog)->ops->close(*catalog);
}

// These take what catalog_open_sqlite() gave.

/** Writes the catalog, as of one moment, to a new file. */
struct pyro_error *catalog_copy_sqlite(struct catalog *catalog, const char *path);

/** Checks all of its pages. */
struct pyro_error *catalog_check_sqlite(struct catalog *catalog);
