// Finds the few sets of stacks that account for a change.
#pragma once

#include "query/change/evidence.h"

/** Fills in the totals, the scales and the findings. `change->load` must be set. */
struct pyro_error *assign_blame(const struct evidence *evidence, struct arena *arena,
                                struct change *change);
