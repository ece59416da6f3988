// The seam that knows what exists: segments, dictionaries, series, profiles, recent uploads
// and documents.
// Data is part of the store from the moment that the catalog has committed it.
//
// Threads: one at a time for settle, commit and has_upload; any number for the others.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/** Where a record lies. */
struct place {
    uint64_t segment, offset;
    uint32_t len;
};

typedef VEC(struct place) place_list;

struct catalog_series {
    const char *tenant, *service, *type;
    const void *labels; // all of them, as store/labels.h packs them
    size_t labels_len;
};

struct catalog_profile {
    int64_t time_ms, duration_ns, total;
    uint64_t dictionary;
    struct place place;
    uint32_t source; // the same for all uploads of one process
};

/** What makes two uploads the same one. */
struct upload_key {
    int64_t time_ns;
    uint64_t hash[2];
};

struct catalog_new_profile {
    struct catalog_series series;
    struct catalog_profile profile;
};

/** What a segment adds to one dictionary. */
struct catalog_addition {
    uint64_t dictionary;
    const char *tenant, *service;
    int64_t day;
    struct place place; // of length 0 if the segment uses the dictionary as it is
};

/** Everything in one segment. */
struct catalog_commit {
    uint64_t segment, size;
    int64_t now_ms;
    int64_t forget_before_ms; // older upload keys may go
    VEC(struct catalog_addition) additions;
    VEC(struct catalog_new_profile) profiles;
    VEC(struct upload_key) uploads;
};

/** The highest ids in use, or 0. */
struct catalog_ids {
    uint64_t segment, dictionary;
};

/** A walk over the series that have a profile in a range, and over those profiles. */
struct catalog_scan {
    const char *tenant;
    const char *service, *type; // NULL for any
    int64_t start_ms, end_ms;   // inclusive

    /** Sets *wanted to be given this series' profiles next, in order of time. */
    struct pyro_error *(*on_series)(void *context, const void *labels, size_t len, bool *wanted);
    struct pyro_error *(*on_profile)(void *context, const struct catalog_profile *profile);
    void *context;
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
};

typedef VEC(struct document) document_list;

struct document_change {
    struct shelf_key shelf;
    struct document document; // takes the place of any of its name
    bool is_removal;
};

struct catalog {
    const struct catalog_ops *ops;
};

struct catalog_ops {
    /** Commits durably, or not at all. After a failure it is not known which, until settle. */
    struct pyro_error *(*commit)(struct catalog *, const struct catalog_commit *commit);

    /** Makes the outcome of every earlier commit final and durable, interrupted ones included. */
    struct pyro_error *(*settle)(struct catalog *);

    struct pyro_error *(*has_upload)(struct catalog *, const struct upload_key *key,
                                     int64_t since_ms, bool *out);
    struct pyro_error *(*last_ids)(struct catalog *, struct catalog_ids *out);

    /** Sees each commit whole or not at all. An error from a callback ends it. */
    struct pyro_error *(*scan)(struct catalog *, const struct catalog_scan *scan);

    /** Appends the records that make up a dictionary, oldest first. */
    struct pyro_error *(*additions)(struct catalog *, uint64_t dictionary, place_list *out);

    struct pyro_error *(*times)(struct catalog *, const char *tenant, struct catalog_times *out);

    /** Appends the document of a name, or with NULL all, oldest first. They point into `arena`. */
    struct pyro_error *(*read_documents)(struct catalog *, struct shelf_key shelf, const char *name,
                                         struct arena *arena, document_list *out);

    /** Commits durably, or not at all. After a failure it is not known which, until a success. */
    struct pyro_error *(*change_documents)(struct catalog *, const struct document_change *changes,
                                           size_t count);

    void (*close)(struct catalog *);
};

/** Opens a catalog in an SQLite file. Unless `create` is set, it must be there already. */
struct pyro_error *catalog_open_sqlite(const char *path, bool create, struct catalog **out);
