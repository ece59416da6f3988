// What is known about each binary, however many modules and processes share it. It holds no
// module, so a binary's names outlive its processes without keeping its file open.
#pragma once

#include "symbol/debug_files.h"
#include "symbol/name_cache.h"

struct binary {
    uint64_t key; // for the child; changes when better files are found
    struct debug_files files;
    int64_t next_search_ns;
    enum detail safe_detail; // lowered each time that the child fails on it
    struct name_cache names;
    uint64_t used; // when it was last asked for, by the count of lookups
};

/** A zeroed table is empty and ready. */
struct binaries {
    struct map by_identity; // -> struct binary *
    uint64_t last_key, lookups;
};

/** Returns the module's binary, valid until the next trim. NULL when out of memory. */
struct binary *binaries_get(struct binaries *binaries, const struct module *module);

/** Returns the binary that has this key now, or NULL. */
struct binary *binaries_find_key(const struct binaries *binaries, uint64_t key);

/** Forgets a binary's names and failures, as its files have changed. */
void binaries_renew(struct binaries *binaries, struct binary *binary);

/** Drops the least recently used binaries until the rest are within both bounds. */
void binaries_trim(struct binaries *binaries, size_t max_count, size_t max_bytes);

void binaries_deinit(struct binaries *binaries);
