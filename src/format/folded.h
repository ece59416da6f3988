// Folded stacks: a line "root;child;leaf 12" per stack.
#pragma once

#include "base/buf.h"
#include "profile/profile.h"

/**
 * Reads text into one column, samples/count, which is in UNIT_MILLIONTHS if any count has a
 * fraction: see counts_scale(). Bad input is PYRO_ERROR_CORRUPT, with the line.
 */
struct pyro_error *folded_read(const void *data, size_t len, struct pyro_profile **out);

/** Reads lines that have no counts, each of which is one sample. */
struct pyro_error *lines_read(const void *data, size_t len, struct pyro_profile **out);

/** Appends one column, a line per distinct stack of names, sorted. */
struct pyro_error *folded_write(const struct pyro_profile *profile, size_t column, struct buf *out);
