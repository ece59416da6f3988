// How the labels of an upload, of its samples and of a sample type become those of a series.
#pragma once

#include "base/arena.h"
#include "profile/profile_type.h"
#include "store/labels.h"

/**
 * Checks the labels that came with an upload, and fills the empty `out` with those that are kept
 * and the defaults, sorted. They point into `given`.
 */
struct pyro_error *labels_of_upload(struct series_labels given, label_list *out);

/**
 * Replaces the content of `out` with a series' labels, sorted. Of equal names, the type's win over
 * the upload's, and those over the samples'. `of_samples` must be sorted. The labels point into the
 * arguments and into `arena`.
 */
struct pyro_error *labels_of_series(struct series_labels of_upload, struct series_labels of_samples,
                                    struct profile_type type, struct arena *arena, label_list *out);
