// The points of an in-use type's timelines, as means over time.
#pragma once

#include "query/coverage.h"
#include "query/points.h"

/** The selection must be sorted by time. */
struct pyro_error *add_mean_points(struct points *points, const struct selection *selection,
                                   const struct coverage *coverage);
