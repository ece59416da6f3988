// What every source of names answers with.
#pragma once

#include "profile/profile.h"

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

/** Returns the id of a location, whose strings are made valid UTF-8. Unnamed frames are left out.
 */
uint32_t location_of_frames(struct pyro_profile *profile, uint32_t mapping, uint64_t address,
                            const struct source_frames *frames);
