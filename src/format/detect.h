// Tells formats apart by their content.
#pragma once

#include "format/format.h"

/**
 * Gives the format that these bytes, which are not gzipped, must be if they are a profile that can
 * be read. Something known that cannot be read is PYRO_ERROR_UNSUPPORTED, with what to do instead.
 * A guess is noted in `log`.
 */
struct pyro_error *format_detect(const void *data, size_t len, const struct log *log,
                                 enum profile_format *out);
