// Picks the uploads that a client can open from a timeline.
#pragma once

#include "query/points.h"
#include "query/selection.h"

enum {
    BYTES_PER_EXEMPLAR = 2048 // with its labels, in the result, in the message and as JSON
};

/** Some profiles of one upload and one group, side by side in a selection. */
struct upload_share {
    const struct chosen *profiles;
    size_t count;
    int64_t total;
};

/** Returns the share that starts at `index` of a selection that is sorted by time. */
struct upload_share upload_share_at(const struct selection *selection, size_t index);

/** The selection's `series` must keep all labels. */
struct pyro_error *exemplar_of(const struct selection *selection, struct upload_share share,
                               struct arena *arena, struct exemplar *out);

/** Gives each point its largest upload, if that is above 0. The selection is sorted by time. */
struct pyro_error *add_exemplars(struct points *points, const struct selection *selection,
                                 struct arena *arena);
