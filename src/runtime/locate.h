// Finds the interpreter of a process among the files that it maps. Threads: one at a time.
#pragma once

#include "base/map.h"
#include "runtime/runtime.h"

/** What each file has turned out to hold. A zeroed cache is empty and ready. */
struct engine_cache {
    struct map files;
};

void engine_cache_deinit(struct engine_cache *cache);

struct located_engine {
    struct engine *engine; // NULL if there is none. It is the cache's, until the next search
    uint64_t bias;
};

/** An engine that has a refusal is found only if there is no other. */
struct pyro_error *engine_locate(struct engine_cache *cache, pid_t pid, struct located_engine *out);

/**
 * Gives the usable runtime of a process. The error says that the process is gone or runs no
 * interpreter (PYRO_ERROR_NOT_FOUND), why its version cannot be read, or what permission is
 * missing.
 */
struct pyro_error *runtime_open(pid_t pid, struct runtime **out);
