// Finds the labels, such as a region or a pod, in which findings are concentrated.
#pragma once

#include "query/change/change.h"

struct pyro_error *find_places(struct store *store, const struct query queries[SIDES],
                               struct arena *arena, struct change *change);
