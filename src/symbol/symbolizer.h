// Turns code addresses into a profile's locations: names, files, lines and inlined calls.
//
// Other people's symbols and DWARF are parsed in a child process with no privilege and a memory
// cap. If it crashes, hangs or runs out of memory, that costs some names and nothing else.
//
// The child is this same executable, run with CHILD_COMMAND: see child/serve.h.
//
// Threads: one at a time per symbolizer.
#pragma once

#include "base/log.h"
#include "profile/profile.h"
#include "symbol/module.h"

/** The name of kernel code without a symbol. All such addresses share one location. */
#define FRAME_KERNEL "[kernel]"

struct symbolizer;

struct symbolizer_options {
    const struct log *log;
    uint32_t cached_modules;    // how many modules' symbols stay loaded; 0: 256
    int64_t search_interval_ns; // how often missing debug files are sought again; 0: a minute
    size_t child_bytes;         // the child's memory; 0: 1 GiB
    size_t cached_bytes;        // of names that are kept between calls; 0: 16 MiB
};

/**
 * A place in the code. Its address lies inside the instruction to describe: for a caller, that is
 * the return address minus one.
 */
struct code_address {
    struct module *module; // NULL for the kernel
    uint64_t address;      // the module's elf_vaddr, or the kernel's address
};

struct pyro_error *symbolizer_create(const struct symbolizer_options *options,
                                     struct symbolizer **out);
void symbolizer_destroy(struct symbolizer *symbolizer);

/**
 * Adds a location for each of `count` distinct addresses to `profile`, and writes their ids to
 * `locations`. Every location has a mapping with the build id, and at least one line. A frame with
 * no symbol is named by frame_name_unnamed() after the start of its function. Slow work, such as a
 * download, stops at `deadline_ns` on the monotonic clock (0: no deadline), and the names are then
 * the best at hand. Reading plain symbols may go on for a second past it, as a profile without them
 * is of little use. Only running out of memory is an error.
 */
struct pyro_error *symbolizer_locate(struct symbolizer *symbolizer,
                                     const struct code_address *addresses, size_t count,
                                     int64_t deadline_ns, struct pyro_profile *profile,
                                     uint32_t *locations);
