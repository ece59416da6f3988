// How the labels of an upload, of its samples and of a sample type become those of a series.
//
// A program that sends one odd label should not lose its profile for that, so a label is repaired,
// cut or dropped, with a remark. Results point into the arguments and into the rules' arena.
#pragma once

#include "base/arena.h"
#include "profile/profile.h"
#include "profile/profile_type.h"
#include "store/labels.h"
#include "store/reports.h"

struct label_rules {
    size_t max_labels;
    struct arena *arena;
    struct remarks *remarks;
};

/** Fills the empty `out` with the upload's labels that are kept and the defaults, sorted. */
struct pyro_error *labels_of_upload(const struct label_rules *rules, struct series_labels given,
                                    label_list *out);

/** Adds LABEL_BUILD_ID to the sorted labels of a CPU profile, if it has one executable. */
struct pyro_error *labels_add_build_id(const struct pyro_profile *profile, label_list *labels);

/** Leaves in `labels` those of a sample that the upload's neither hide nor crowd out, sorted. */
struct pyro_error *labels_of_sample(const struct label_rules *rules, struct series_labels of_upload,
                                    label_list *labels);

/** Gives the labels that spell out a type. The first is its ID. Some values may be empty. */
struct pyro_error *labels_of_type(const struct label_rules *rules, struct profile_type type,
                                  const char *service, struct series_labels *out);

/** Replaces the content of `out` with a series' labels, sorted. The type's hide the others. */
struct pyro_error *labels_of_series(struct series_labels of_type, struct series_labels of_upload,
                                    struct series_labels of_sample, label_list *out);
