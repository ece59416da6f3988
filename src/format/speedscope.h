// The JSON files of the speedscope viewer.
#pragma once

#include "format/flame_graph.h"

/** How `exporter` begins in our own files, whose profiles are named after their sample type. */
#define SPEEDSCOPE_EXPORTER "pyrometer@"

/**
 * Reads every sampled and evented profile, with its name as the label profile_name. There is a
 * column for each kind of unit: time/nanoseconds, space/bytes and samples/count, the last in
 * UNIT_MILLIONTHS if it has fractions. Bad input is PYRO_ERROR_CORRUPT, with the line or the item.
 */
struct pyro_error *speedscope_read(const void *data, size_t len, struct pyro_profile **out);

/** Appends a file of one sampled profile. */
struct pyro_error *speedscope_write(const struct flame_graph *graph, struct buf *out);
