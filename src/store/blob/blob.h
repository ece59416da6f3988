// The seam behind which immutable files are kept. A key is "folder/name".
//
// Threads: any.
#pragma once

#include "base/error.h"

struct blobs {
    const struct blobs_ops *ops;
    bool is_remote; // each read that was not expected may take tens of milliseconds
};

/** A blob that is being written. */
struct blob_draft {
    struct blobs *blobs;
};

struct blobs_ops {
    /** Starts a blob, in place of any of that key. A failure may leave a part of it. */
    struct pyro_error *(*begin)(struct blobs *, const char *key, struct blob_draft **out);
    struct pyro_error *(*append)(struct blob_draft *, const void *data, size_t len);

    /** Makes it durable. */
    struct pyro_error *(*finish)(struct blob_draft *);
    void (*destroy_draft)(struct blob_draft *);

    /**
     * Reads exactly `len` bytes. PYRO_ERROR_CORRUPT means that they are lost, as when the blob is
     * missing or too short. Any other error may pass.
     */
    struct pyro_error *(*read)(struct blobs *, const char *key, uint64_t offset, void *out,
                               size_t len);

    /** Says that these bytes will be read soon. */
    void (*expect)(struct blobs *blobs, const char *key, uint64_t offset, uint64_t len);

    /** Succeeds if the blob is gone, or was never there. See blobs_were_pinned(). */
    struct pyro_error *(*remove)(struct blobs *, const char *key);

    /** Gives the key of each blob in a folder. */
    struct pyro_error *(*list)(struct blobs *, const char *folder,
                               struct pyro_error *(*visit)(void *context, const char *key),
                               void *context);

    void (*close)(struct blobs *);
};

/** Keeps each blob as a file below `path`, which must exist. */
struct pyro_error *blobs_open_directory(const char *path, struct blobs **out);

struct s3;

/** Keeps each as an object, and a cache of them in `folder`. `s3` must outlive it. */
struct pyro_error *blobs_open_bucket(struct s3 *s3, const char *folder, uint64_t cache_bytes,
                                     struct blobs **out);

/** Keeps other processes from removing blobs of such a directory, until it is closed. */
struct pyro_error *blobs_pin_directory(struct blobs *blobs);

/** Whether a removal failed only because of that. */
static inline bool blobs_were_pinned(const struct pyro_error *error)
{
    return error && pyro_error_code(error) == ERROR_EXHAUSTED;
}

static inline void blobs_release(struct blobs **blobs)
{
    if (*blobs)
        (*blobs)->ops->close(*blobs);
}

static inline void blob_draft_release(struct blob_draft **draft)
{
    if (*draft)
        (*draft)->blobs->ops->destroy_draft(*draft);
}

/** Copies a blob durably. With `allows_short`, a damaged one is copied as far as it can be read. */
struct pyro_error *blob_copy(struct blobs *from, const char *from_key, struct blobs *to,
                             const char *to_key, uint64_t size, bool allows_short);

/** Stores a whole blob durably. */
static inline struct pyro_error *blob_put(struct blobs *blobs, const char *key, const void *data,
                                          size_t len)
{
    AUTO(blob_draft_release) struct blob_draft *draft = NULL;
    TRY(blobs->ops->begin(blobs, key, &draft));
    TRY(blobs->ops->append(draft, data, len));
    return blobs->ops->finish(draft);
}
