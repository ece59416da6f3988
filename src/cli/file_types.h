// The profile types under which `upload` stores what a file holds. They are those that the same
// data gets from an SDK, so that imported history and live profiles meet in one query.
#pragma once

#include "format/format.h"

struct type_choice {
    const char *given;   // --profile-type: a whole ID, its first part alone, or NULL
    int64_t sample_rate; // of counts that do not say what they stand for
};

/** Some columns of a profile, which share the first part of their type IDs. */
struct typed_part {
    const char *name;
    struct pyro_profile view; // owns only its types and values
};

typedef VEC(struct typed_part) typed_parts;

/**
 * Renames and scales the columns of a profile that was read from `format`, and appends those that
 * have a value. The parts are valid while the profile is, and while it does not change.
 */
struct pyro_error *file_types_assign(const struct named_profile *item, enum profile_format format,
                                     const struct type_choice *choice, typed_parts *out);
void typed_parts_deinit(typed_parts *parts);
