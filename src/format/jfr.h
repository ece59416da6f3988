// Java Flight Recorder recordings, by async-profiler or by the JDK itself.
#pragma once

#include "format/profile_list.h"

struct jfr_options {
    /** What one execution sample stands for. 0: the interval that the recording states. */
    int64_t period_ns;
    /** The Java agent's LabelsSnapshot message, not gzipped. It may be absent. */
    const void *labels;
    size_t labels_len;
};

/**
 * Reads a recording that is not gzipped, and appends a profile for each kind of event in it, with
 * Pyroscope's name, sample types and period type, and the recording's start and duration. Samples
 * have the text labels of their context, and jfr_event, span_name and span_id where known.
 *
 * `options` may be NULL. Bad input is PYRO_ERROR_CORRUPT, with the byte; a small recording that
 * stands for a huge profile is PYRO_ERROR_LIMIT. On error `out` is unchanged.
 */
struct pyro_error *jfr_read(const void *data, size_t len, const struct jfr_options *options,
                            profile_list *out);
