// One line of /proc/PID/maps.
#pragma once

#include <sys/types.h>

#include "base/macros.h"

/** Mapped memory, as /proc or a perf record describes it. */
struct mapped_region {
    uint64_t start, end, file_offset;
    dev_t device;
    uint64_t inode;   // 0 for memory that is not a file
    const char *path; // may end in " (deleted)"
};

/** Reads a line without its newline, and returns whether the memory is executable. Signal-safe. */
bool maps_line_parse(const char *line, struct mapped_region *region);

/** Reads a number in base 10 or 16, and moves past it and the character after it. Signal-safe. */
uint64_t proc_number(const char **text, unsigned base);
