// The labels of a block's series: each name and value once, with the series that have it.
#pragma once

#include "base/arena.h"
#include "base/reader.h"
#include "store/labels.h"

struct label_pair {
    struct series_label label;
    const uint32_t *series; // in rising order
    uint32_t count;
};

/** It points into the bytes that it was decoded from, and into an arena. */
struct label_index {
    uint32_t series_count, pair_count;
    struct label_pair *pairs; // by name, and then by value

    // The reverse: series N has the pairs from of_series[starts[N]] up to of_series[starts[N + 1]].
    uint32_t *starts, *of_series;
};

/** Each of `series` holds packed labels. */
struct pyro_error *label_index_encode(const struct reader *series, uint32_t count, struct buf *out);
struct pyro_error *label_index_decode(struct label_index *index, struct reader *encoded,
                                      struct arena *arena);

/** Replaces the content of `out`. */
struct pyro_error *label_index_get(const struct label_index *index, uint32_t series,
                                   label_list *out);

/** Returns the index just past the pairs that have the name of pair `first`. */
uint32_t label_index_end_of_name(const struct label_index *index, uint32_t first);

/** Which series may be wanted, as far as single labels can tell. A zeroed one admits all. */
struct label_filter {
    const char *const *names; // that it cares about
    size_t name_count;

    /** A label that a series lacks has the value "". */
    struct pyro_error *(*admits)(void *context, struct series_label label, bool *out);
    void *context;
};

/** Asks about a label if the filter cares about it. */
struct pyro_error *label_filter_ask(const struct label_filter *filter, struct series_label label,
                                    bool *is_admitted);

/** Sets is_refused[series] for those that the filter refuses. It asks once about each value. */
struct pyro_error *label_index_filter(const struct label_index *index,
                                      const struct label_filter *filter, bool *is_refused);
