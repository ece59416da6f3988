// The seam behind which immutable files are kept. A key is "folder/name".
//
// Threads: any.
#pragma once

#include "base/error.h"

struct blobs {
    const struct blobs_ops *ops;
};

struct blobs_ops {
    /** Stores a blob durably, in place of any of that key. A failure may leave a part of it. */
    struct pyro_error *(*put)(struct blobs *, const char *key, const void *data, size_t len);

    /**
     * Reads exactly `len` bytes. PYRO_ERROR_CORRUPT means that they are lost, as when the blob is
     * missing or too short. Any other error may pass.
     */
    struct pyro_error *(*read)(struct blobs *, const char *key, uint64_t offset, void *out,
                               size_t len);

    /** Succeeds if the blob is gone, or was never there. */
    struct pyro_error *(*remove)(struct blobs *, const char *key);

    void (*close)(struct blobs *);
};

/** Keeps each blob as a file below `path`, which must exist. */
struct pyro_error *blobs_open_directory(const char *path, struct blobs **out);
