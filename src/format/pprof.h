// Google's pprof format: one protobuf Profile message.
#pragma once

#include "base/buf.h"
#include "profile/profile.h"

/**
 * Reads and validates a message that is not gzipped, and repairs its UTF-8. Values may be zero or
 * negative. Bad input is PYRO_ERROR_CORRUPT, with the byte; a small message that stands for a huge
 * profile is PYRO_ERROR_LIMIT.
 */
struct pyro_error *pprof_read(const void *data, size_t len, struct pyro_profile **out);

/**
 * The same but quicker, for a profile that goes straight to the store: strings, functions and
 * locations that the message has twice stay so, and none can be found by its content.
 */
struct pyro_error *pprof_read_unmerged(const void *data, size_t len, struct pyro_profile **out);

/** Appends the message, not gzipped. */
struct pyro_error *pprof_write(const struct pyro_profile *profile, struct buf *out);
