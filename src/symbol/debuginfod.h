// Downloads debug files from the servers in DEBUGINFOD_URLS, on a thread of its own, into the cache
// folder that gdb and other clients share. Threads: one caller at a time.
#pragma once

#include "base/log.h"
#include "symbol/elf_file.h"

struct debuginfod;

/** Gives NULL if no server is named. A file that none had is not asked for again for `miss_ns`. */
struct pyro_error *debuginfod_create(const struct log *log, int64_t miss_ns,
                                     struct debuginfod **out);

/** Abandons any download. Accepts NULL. */
void debuginfod_destroy(struct debuginfod *client);

/**
 * Returns the cached file of this build id. Otherwise returns NULL at once, and sets `*awaited` if
 * the file is being downloaded.
 */
struct elf_file *debuginfod_open(struct debuginfod *client, const char *build_id, bool *awaited);

/**
 * If a download has been started since the last call, waits until all have ended or until a time on
 * the monotonic clock, and returns true. So a slow server is waited for only once.
 */
bool debuginfod_wait(struct debuginfod *client, int64_t until_ns);
