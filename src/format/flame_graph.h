// One column of a profile, ready for the formats that show it to people.
#pragma once

#include "base/buf.h"
#include "profile/call_tree.h"

struct flame_graph {
    struct call_tree tree; // finished, and not trimmed
    const char *title, *sample_type, *unit;
    int64_t duration_ns; // 0 when unknown
};

/** Appends a picture that zooms and searches where its script may run. */
struct pyro_error *svg_write(const struct flame_graph *graph, struct buf *out);
