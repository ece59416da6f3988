// Checks an upload and splits it into series: one for each sample type and each set of sample
// labels. It changes nothing in the store, so a batch can still be refused afterwards.
#pragma once

#include "store/catalog/catalog.h"
#include "store/labels.h"
#include "store/store.h"
#include "store/vector.h"

/** What a batch has used of the limits in store/limits.h. */
struct batch_usage {
    size_t series, label_bytes, values, frames;
};

struct split_sample {
    uint32_t index; // in the profile
    uint32_t group; // samples of one group go to the same series
    struct span_ids ids;
};

struct split_series {
    const char *type;
    const void *labels; // packed
    size_t labels_len;
    size_t column;
    size_t first_sample, sample_count;
};

struct split {
    label_list labels;                // the upload's own, sorted; they point into it
    VEC(struct split_sample) samples; // those that are kept, by group
    VEC(struct split_series) series;
    bool *stack_is_used; // by the profile's stack ids
};

/** Fills a zeroed `split`. The series' types and labels live in `arena`. */
struct pyro_error *split_upload(struct split *split, const struct store_upload *upload,
                                struct batch_usage *usage, struct arena *arena);
void split_deinit(struct split *split);
