// Turns a tally into profiles.
#pragma once

#include "observe/tally.h"

/**
 * Names the frames and adds the stacks to a profile whose columns are a count and a time. `kind` is
 * PYRO_CPU, KIND_OFF_CPU, or PYRO_WALL for their sum.
 */
struct pyro_error *tally_report(const struct tally *tally, uint32_t kind,
                                struct symbolizer *symbolizer, int64_t deadline_ns,
                                struct pyro_profile *profile);
