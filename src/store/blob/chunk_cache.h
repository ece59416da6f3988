// Keeps pieces of a bucket's objects, which never change, in a local file that has no name. So it
// needs no format, and no crash leaves anything behind. When the disk fails it is only slower.
//
// Threads: any.
#pragma once

#include "base/error.h"
#include "base/hash.h"

enum {
    CHUNK_BYTES = 128 << 10 // each is at a multiple of this, and only an object's last is shorter
};

struct chunk_cache;

struct chunk_name {
    struct fingerprint object;
    uint64_t number;
};

struct pyro_error *chunk_cache_create(const char *folder, uint64_t max_bytes,
                                      struct chunk_cache **out);
void chunk_cache_destroy(struct chunk_cache *cache);

bool chunk_cache_has(struct chunk_cache *cache, struct chunk_name name);

/** False if it lacks the chunk, or that ends sooner. */
bool chunk_cache_read(struct chunk_cache *cache, struct chunk_name name, size_t offset, void *out,
                      size_t len);

void chunk_cache_put(struct chunk_cache *cache, struct chunk_name name, const void *data,
                     size_t len);

/** Gives the room of an object's first chunks, as far as it has them all, to the next to come. */
void chunk_cache_forget(struct chunk_cache *cache, struct fingerprint object);

/** Returns a descriptor of a new file without a name. */
struct pyro_error *open_nameless_file(const char *folder, int *out);
