// Checks an upload and splits it into series: one for each sample type and each group of samples
// that have the same labels. It stores nothing.
#pragma once

#include "store/active_series.h"
#include "store/store.h"
#include "store/vector.h"

/** What a batch has used of the limits in store/limits.h. */
struct batch_usage {
    size_t series, label_bytes, values, frames;
};

/** The group of the samples that have no labels of their own, or have lost them. */
#define GROUP_PLAIN 0

struct split_sample {
    uint32_t index; // in the profile
    uint32_t group;
    struct span_ids ids;
};

struct split_series {
    const char *type;
    const void *labels; // packed
    size_t labels_len;
    size_t column;
    uint32_t group;
    size_t first_sample, sample_count;
};

struct split {
    // The caller sets these, and zeroes the rest.
    const struct store_options *options;
    struct active_series *active;
    struct batch_usage *usage;
    struct arena *arena; // for the series' types and labels
    struct sender sender;

    label_list labels;                // the upload's own, sorted and not capped
    VEC(struct split_sample) samples; // those that are kept, by group
    VEC(struct split_series) series;
    bool *stack_is_used; // by the profile's stack ids
    struct remarks remarks;
    struct arena scratch;
};

/** Also sets `sender.service`. What it gives may point into `upload`. */
struct pyro_error *split_upload(struct split *split, const struct store_upload *upload);
void split_deinit(struct split *split);
