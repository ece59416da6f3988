// The values of `from` and `until`.
#pragma once

#include "base/error.h"

/**
 * Returns nanoseconds since the Unix epoch, stopping at the ends of the range. Digits alone are a
 * date (20240131), or a Unix time whose length gives its unit. Unix seconds may have a fraction,
 * and RFC 3339 is read as below. Anything else is `now_ns` plus an offset such as "-1h30m", if it
 * has one. As in Pyroscope, nothing is an error.
 */
int64_t time_param_parse(const char *text, int64_t now_ns);

/**
 * For what people type, where a slip must not pass for "now". Takes "now", "now-1h30m" or just
 * "1h30m", digits as above, and RFC 3339, of which the seconds or the whole time may be left out.
 * Without a zone it is local time.
 */
struct pyro_error *time_param_parse_strictly(const char *text, int64_t now_ns, int64_t *out);
