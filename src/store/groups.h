// Decides which series the samples of one upload go to, given their labels, and adds those series
// to its split. Where there is no room for more series, samples lose their labels and are kept.
#pragma once

#include "base/intern.h"
#include "store/label_rules.h"
#include "store/limits.h"
#include "store/split.h"

struct groups {
    struct split *split;
    struct label_rules rules;
    label_list of_upload; // capped

    // The sample types that make series.
    size_t type_count;
    size_t columns[LIMIT_SAMPLE_TYPES];
    struct series_labels of_types[LIMIT_SAMPLE_TYPES];
    uint64_t plain_hashes[LIMIT_SAMPLE_TYPES]; // of the series that GROUP_PLAIN makes

    struct intern known;        // the packed labels of each group
    VEC(uint32_t) destinations; // for each of those: itself, or GROUP_PLAIN
    bool has_plain_samples;
    label_list of_series;
    struct buf packed;
};

/**
 * `groups` must be zeroed, and the split must have its labels and samples.
 * Checks the profile's types.
 */
struct pyro_error *groups_init(struct groups *groups, struct split *split,
                               const struct label_rules *rules, const struct pyro_profile *profile);
void groups_deinit(struct groups *groups);

/** Gives the group for samples with these labels, which it changes. */
struct pyro_error *groups_find(struct groups *groups, label_list *labels, uint32_t *group);

/** Adds the series of GROUP_PLAIN, if it was given out. No room for them is ERROR_EXHAUSTED. */
struct pyro_error *groups_finish(struct groups *groups);
