// Names the frames of a profile that was built with addresses alone.
#pragma once

#include "base/map.h"
#include "symbol/symbolizer.h"

/**
 * Gives lines to each location that has none and whose mapping's id leads to a module in `modules`.
 * See symbolizer_locate() for `deadline_ns`. On error nothing changes.
 */
struct pyro_error *symbolizer_resolve(struct symbolizer *symbolizer, const struct map *modules,
                                      int64_t deadline_ns, struct pyro_profile *profile);
