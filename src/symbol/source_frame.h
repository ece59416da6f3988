// What every source of names answers with.
#pragma once

#include "base/macros.h"

enum {
    MAX_INLINE_DEPTH = 64
};

/** One function at an address. Strings are never NULL; what is unknown is "" or 0. */
struct source_frame {
    const char *name;
    const char *system_name; // as in the binary, when that differs
    const char *file;
    uint32_t line, start_line;
};

/** The real function first, then each call that was inlined into the one before. */
struct source_frames {
    size_t count;
    struct source_frame items[MAX_INLINE_DEPTH];
};
