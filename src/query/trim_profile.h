// Makes a merged profile smaller, as call_tree_trim() does a tree.
#pragma once

#include "query/meter.h"

/**
 * Drops samples of value 0 and locations that no sample has and, unless `max_nodes` is 0, ends a
 * stack in FRAME_OTHER where it leaves the largest nodes of the call tree. The profile has one type
 * and no labels.
 */
struct pyro_error *trim_profile(struct pyro_profile *profile, size_t max_nodes,
                                struct meter *meter);
