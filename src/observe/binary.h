// The files that profiled processes run, shared among them, with the unwind rules found so far.
#pragma once

#include "base/intern.h"
#include "base/log.h"
#include "base/map.h"
#include "base/procfs.h"
#include "runtime/runtime.h"
#include "symbol/file_part.h"
#include "symbol/module.h"
#include "unwind/rule.h"

/** An address that has been seen in a stack. */
struct site {
    struct unwind_rule rule;
    uint64_t address;      // of the instruction to name
    uint32_t frame, tally; // its id in the tally of that serial number; a cache for stack_walk.c
};

struct binary {
    char *path;
    struct module *module; // NULL if the file could not be read; addresses are then file offsets
    struct engine *engine; // the interpreter in it, or NULL
    unsigned users;        // regions that map it
    bool is_hot;           // a stack has passed through it since the last trim
    bool idle;             // it has had no user since the last sweep

    struct {
        uint64_t device, inode;
    } identity;
    struct binary *next; // of those whose identities hash alike
    struct map sites;
    struct arena site_memory;
};

/** A zeroed cache is empty and ready. */
struct binary_cache {
    const struct log *log;
    struct map by_identity;
    size_t count, sweep_at;

    struct table_budget *tables; // or NULL
    size_t open_count, max_open; // of modules; 0: no limit
    bool has_refused;            // to open one
};

/**
 * Returns what a region maps, with one more user. It opens a new file at once, while the process
 * is likely still there. NULL for memory that is no file, and when out of memory.
 */
struct binary *binary_cache_get(struct binary_cache *cache, pid_t tid,
                                const struct mapped_region *region);

/** The same, but a file that the thread no longer gives is sought where `relative` would see it. */
struct binary *binary_cache_seek(struct binary_cache *cache, pid_t tid, pid_t relative,
                                 const struct mapped_region *region);

size_t binary_cache_site_bytes(const struct binary_cache *cache);

/** Frees binaries' tables and sites, the cold first, until they take no more than this. */
void binary_cache_trim(struct binary_cache *cache, size_t table_bytes, size_t site_bytes);

/** Closes files that have had no user since the previous sweep. */
void binary_cache_sweep(struct binary_cache *cache);
void binary_cache_deinit(struct binary_cache *cache);

/** Returns the site of a frame, valid until the next call. NULL when out of memory. */
struct site *binary_site(struct binary *binary, uint64_t pc, bool interrupted);
