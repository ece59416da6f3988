// What the store keeps besides profiles. A shelf holds one tenant's documents of one kind, such as
// its settings or its symbols. A document is small, and may have a large blob attached.
//
// Threads: any, each with a `struct shelf` of its own.
#pragma once

#include "store/catalog/catalog.h"

struct store;

/** Set `store` and `key`, and leave the rest zeroed. */
struct shelf {
    struct store *store;
    struct shelf_key key;
    struct arena arena; // what has been read points into it
    bool is_held;
};

/**
 * Keeps other threads from changing documents until shelf_deinit(). Call it before deciding on a
 * change. Between a cluster's nodes, the later change wins.
 */
void shelf_hold(struct shelf *shelf);
void shelf_deinit(struct shelf *shelf);

/** Leaves out->name NULL if there is no such document. */
struct pyro_error *shelf_find(struct shelf *shelf, const char *name, struct document *out);

/** Appends every document, the one with the oldest time first. */
struct pyro_error *shelf_list(struct shelf *shelf, document_list *out);

/**
 * Stores a document durably, in place of any of its name. `blob` is NULL, or holds the
 * `document.blob_len` bytes to attach.
 */
struct pyro_error *shelf_put(struct shelf *shelf, struct document document, const void *blob);

/** Changes the time of a document that was found while the shelf was held. */
struct pyro_error *shelf_set_time(struct shelf *shelf, struct document document, int64_t time_ms);

/** Succeeds if the document is gone, or was never there. */
struct pyro_error *shelf_remove(struct shelf *shelf, const char *name);

/** PYRO_ERROR_CORRUPT means that the blob is damaged, or that its document has been replaced. */
struct pyro_error *shelf_read_blob(const struct shelf *shelf, const struct document *document,
                                   uint64_t offset, void *out, size_t len);

/** Removes the blobs that an interrupted change left behind. Hold shelf_lock, or be alone. */
void shelves_sweep(struct store *store);

/** Returns the name of a document's blob. */
struct file_key attachment_key(uint64_t blob);
