// The page that /render-diff gives for format=html: a flame graph coloured by what changed.
#pragma once

#include "server/flamebearer.h"

/** Appends a page with no script, which fetches nothing. `unit` is as pprof spells it, and `sides`
 * are the left and the right. */
struct pyro_error *legacy_diff_page_write(const struct flame_graph *diff, const char *unit,
                                          const struct flamebearer_request sides[static 2],
                                          struct buf *out);
