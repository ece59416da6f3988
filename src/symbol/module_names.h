// All the names in a module, as the table that a server keeps.
//
// Unlike the symbolizer, this parses DWARF in the calling process: it is for the user's own files.
#pragma once

#include "format/name_table.h"
#include "symbol/module.h"

struct names_summary {
    struct name_coverage coverage;
    uint64_t code_bytes;
    bool is_stripped; // only what dynamic linking needs was there to read
};

/**
 * Appends the table of a binary or of a separate debug file. A binary's own debug files are read
 * too, if they are on this machine. A file without a build id or without names is an error.
 */
struct pyro_error *module_write_names(struct module *module, struct buf *out,
                                      struct names_summary *summary);
