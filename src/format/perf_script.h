// The text that "perf script" prints.
#pragma once

#include "format/text.h"
#include "profile/profile.h"

/**
 * Reads samples with or without call graphs, each under a root frame that names its thread. The
 * first column, samples/count, counts them. Each event has one more, which sums its periods:
 * cpu/nanoseconds for the kernel's clocks. Bad input is PYRO_ERROR_CORRUPT, with the line.
 */
struct pyro_error *perf_script_read(const void *data, size_t len, struct pyro_profile **out);

/** The line that opens a sample, as in "sqlite3 4242 [001] 1234.567890: 1001001 cpu-clock:". */
struct perf_heading {
    struct text thread, event; // either may be empty
    struct text rest;          // the one frame of a sample without a call graph, or other fields
    int64_t time_ns, period;   // 0 where absent
    bool has_time;
};

/** Returns whether the line is one. */
bool perf_parse_heading(struct text line, struct perf_heading *out);

/** A line of a call graph, as in "55d0c0de1234 main+0x14 (/usr/bin/sqlite3)". */
struct perf_frame {
    struct text symbol, file; // either may be empty
};

/** Returns whether the text is one. */
bool perf_parse_frame(struct text text, struct perf_frame *out);
