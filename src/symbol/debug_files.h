// Finds the files that hold a module's debug information, and checks that they belong to it.
#pragma once

#include "symbol/debuginfod.h"
#include "symbol/module.h"

/** debuginfod_open() and its client. By pointer, so that the library links no HTTP for names. */
struct debug_servers {
    struct debuginfod *client;
    struct elf_file *(*open)(struct debuginfod *client, const char *build_id, bool *awaited);
};

/** Zeroed before the first search. */
struct debug_files {
    struct elf_file *debug; // what was stripped from the module, or NULL
    struct elf_file *alt;   // what dwz moved out of its DWARF, or NULL
    char *debug_path;       // where `debug` was found, unless it was downloaded
    bool awaited;           // a download is under way: search again soon
};

/**
 * Looks for whichever files are still missing, and returns whether it found any. `servers` may be
 * NULL. Checksums stop at `until_ns` on the monotonic clock.
 */
bool debug_files_search(struct debug_files *files, const struct module *module,
                        const struct debug_servers *servers, int64_t until_ns);

bool debug_files_have_dwarf(const struct debug_files *files, const struct module *module);
void debug_files_deinit(struct debug_files *files);
