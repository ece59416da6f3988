// The labels of events. Pyroscope's Java agent puts numbers in them, and sends what those stand for
// beside the recording.
#pragma once

#include "format/jfr/chunk.h"
#include "profile/profile.h"

struct jfr_pair {
    uint64_t key, value; // string ids
};

/** A LabelsSnapshot message, indexed. It points into the message. A zeroed one is empty. */
struct jfr_snapshot {
    VEC(struct text) strings;
    struct map string_of_id; // to an index in `strings`
    VEC(struct jfr_pair) pairs;
    struct map pairs_of_context; // the first << 32 | how many
};

struct pyro_error *jfr_snapshot_init(struct jfr_snapshot *snapshot, const void *data, size_t len);
void jfr_snapshot_deinit(struct jfr_snapshot *snapshot);

/** What one profile has taken from a snapshot. A zeroed one is ready. */
struct jfr_labels {
    struct intern origins;
    VEC(uint32_t) set_of_origin;
    VEC(uint32_t) strings; // the profile's id for each of the snapshot's, or 0 until it is needed
    VEC(struct label) set;
    struct buf text;
};

/**
 * Gives the label set of an event. `engine` is the profile's string for jfr_event, or 0. The labels
 * that it adds are taken from the allowance *frames_left.
 */
struct pyro_error *jfr_labels_of(struct jfr_labels *labels, const struct jfr_snapshot *snapshot,
                                 const struct jfr_record *event, uint32_t engine,
                                 struct pyro_profile *profile, size_t *frames_left, uint32_t *set);
void jfr_labels_deinit(struct jfr_labels *labels);
