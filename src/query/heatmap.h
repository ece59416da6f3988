// How the values of single uploads or spans are spread, over time. As query/query.h otherwise.
#pragma once

#include "query/query.h"

enum {
    HEATMAP_BUCKETS = 20
};

struct heat_slot {
    int64_t time_ms; // as a timeline's point, but the last may lie past the range's end
    int32_t counts[HEATMAP_BUCKETS];
    struct exemplar *exemplars; // the largest of each bucket that is not empty
    size_t exemplar_count;
};

struct heatmap {
    struct series_labels labels;
    struct heat_slot *slots; // in order of time, without the empty ones
    size_t slot_count;
    int64_t total;
};

struct heatmap_list {
    struct heatmap *items; // the largest total first, then by labels
    size_t len;
    double floors[HEATMAP_BUCKETS]; // equal steps from the least value of all to the greatest
};

/** Counts uploads, or with `of_spans` each span of each upload. */
struct pyro_error *query_heatmaps(struct store *store, const struct query *query,
                                  const struct timeline_options *options, bool of_spans,
                                  struct arena *arena, struct heatmap_list *out);
