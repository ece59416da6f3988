// Copies locations from one profile to another, with their functions, mappings and strings, in the
// form that the store keeps:
// - An address becomes an offset in its file, so that it does not depend on where that was loaded.
// - Strings are valid UTF-8 of bounded length, without Go's "[go.shape...]" type arguments.
#pragma once

#include "base/buf.h"
#include "profile/profile.h"

struct location_copier {
    const struct pyro_profile *from;
    struct pyro_profile *to;
    uint32_t *strings, *mappings, *functions, *locations; // ids in `to`; 0 until copied
    size_t bytes_read;                                    // of strings, before they were cut
    VEC(struct line) lines;
    struct buf text;
};

/** `copier` must be zeroed, and `from` must not change while it is in use. */
struct pyro_error *location_copier_init(struct location_copier *copier,
                                        const struct pyro_profile *from, struct pyro_profile *to);
void location_copier_deinit(struct location_copier *copier);

uint32_t location_copy_anew(struct location_copier *copier, uint32_t location);

/** Returns the location's id in `to`. Running out of memory shows in profile_error(to). */
static inline uint32_t location_copy(struct location_copier *copier, uint32_t location)
{
    return copier->locations[location] ?: location_copy_anew(copier, location);
}

/** Returns the one mapping of a file: it spans all addresses, which are offsets in the file. */
static inline struct mapping mapping_of_file(uint32_t file, uint32_t build_id)
{
    return (struct mapping){.limit = UINT64_MAX, .file = file, .build_id = build_id};
}
