// The labels that name a series of profiles, such as service_name="api".
#pragma once

#include "base/macros.h"

#define LABEL_NAME "__name__" // the first part of a profile type's ID
#define LABEL_PROFILE_TYPE "__profile_type__"
#define LABEL_SERVICE "service_name"

/** The store gives it to CPU profiles that show one executable. Lists have it only on request. */
#define LABEL_BUILD_ID "__build_id__"

struct series_label {
    const char *name, *value;
};

/** A view of labels that something else owns. */
struct series_labels {
    const struct series_label *items;
    size_t len;
};

/** Returns the value of the first label of that name. A missing label is "". */
const char *series_labels_get(struct series_labels labels, const char *name);

/** Orders two sets that are sorted by name: label by label, and then the shorter first. */
int series_labels_compare(struct series_labels a, struct series_labels b);

/** Sorts by name, in byte order. */
void series_labels_sort(struct series_label *items, size_t len);
