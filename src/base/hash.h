// Hashes for in-memory tables. They differ from run to run, so that uploads cannot be crafted to
// collide: never store them.
#pragma once

#include "base/macros.h"

uint64_t hash_bytes(const void *data, size_t len);
uint64_t hash_u64(uint64_t key);

/** A hash that is long enough to stand for the bytes. */
struct fingerprint {
    uint64_t low, high;
};

struct fingerprint fingerprint_of(const void *data, size_t len);

/** Hashes two strings, such as a name and its value. Their order matters. */
uint64_t hash_pair(const char *first, const char *second);
