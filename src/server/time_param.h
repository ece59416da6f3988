// The values of `from` and `until`.
#pragma once

#include <stdint.h>

/**
 * Returns nanoseconds since the Unix epoch, stopping at the ends of the range. Digits alone are a
 * date (20240131), or a Unix time whose length gives its unit. Anything else is `now_ns` plus an
 * offset such as "-1h30m", if it has one. As in Pyroscope, nothing is an error.
 */
int64_t time_param_parse(const char *text, int64_t now_ns);
