// "Flamebearer" JSON, in which Pyroscope's plain HTTP routes give a flame graph and its timeline.
#pragma once

#include "query/query.h"

/** What the values count. */
struct flamebearer_metadata {
    const char *name, *units, *spy_name;
    int64_t sample_rate; // values per second, where they are times
};

/** Returns what today's Pyroscope says of a sample type. It points to the arguments. */
struct flamebearer_metadata flamebearer_metadata_of(const char *sample_type, const char *unit);

/** A point goes into the slot that holds its time. */
struct flamebearer_timelines {
    int64_t start_seconds, step_seconds, slot_count;
    struct timeline main;
    bool has_groups;
    const char *group_by; // the label whose values name the groups; NULL makes each "*"
    struct timeline_list groups;
};

/** What 0.37 repeats of a request. */
struct flamebearer_request {
    const char *app, *query;
    int64_t start_seconds, end_seconds, max_nodes;
};

struct flamebearer {
    struct flame_graph graph;
    bool is_diff;
    struct flamebearer_metadata metadata;
    const struct flamebearer_timelines *timelines; // or NULL

    /** If set, the form is 0.37's, in which a timeline has 0 for no data and else the value + 1. */
    const struct flamebearer_request *legacy;
};

/** Appends one JSON object. Too many slots in all the groups is PYRO_ERROR_LIMIT. */
struct pyro_error *flamebearer_write(const struct flamebearer *reply, struct buf *out);
