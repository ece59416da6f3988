// Profile values as people read them.
#pragma once

#include "base/macros.h"

/** The unit of counts that have fractions: 1500000 of it is 1.5. */
#define UNIT_MILLIONTHS "millionths"

struct value_text {
    char text[32];
};

/**
 * Spells a value of a pprof unit: times as "1.25 s", bytes as "3.50 MiB", and anything else as a
 * bare "12,345". The result lasts to the end of the statement: puts(value_text(n, unit).text).
 */
struct value_text value_text(int64_t value, const char *unit);

/** Returns how many nanoseconds one of `unit` is, or 0 if it is no unit of time. */
int64_t unit_nanoseconds(const char *unit);
