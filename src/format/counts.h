// Counts of samples, which in text and JSON files may have fractions.
#pragma once

#include "base/buf.h"
#include "profile/profile.h"

/** Appends a value that is not negative. One in UNIT_MILLIONTHS becomes a decimal number. */
void counts_write(struct buf *out, int64_t value, const char *unit);

/**
 * Multiplies a column that is in "count" or in UNIT_MILLIONTHS by what one count stands for, such
 * as a period, and gives it a new type and unit. Values become whole: what rounding leaves over
 * goes to the next sample, so the total is right. An overflow is PYRO_ERROR_INVALID.
 */
struct pyro_error *counts_scale(struct pyro_profile *profile, size_t column, int64_t factor,
                                const char *type, const char *unit);
