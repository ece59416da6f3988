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

/** A file's profiles by their kind of unit. Each has one column, or is NULL if there is none. */
struct speedscope_parts {
    struct pyro_profile *counts, *space, *time;
    size_t distinct; // how many of the file's profiles differ in type, name, unit or startValue
};

/** Reads as speedscope_read() does, into a zeroed `out`, which the caller frees even on error. */
struct pyro_error *speedscope_read_parts(const void *data, size_t len,
                                         struct speedscope_parts *out);
void speedscope_parts_deinit(struct speedscope_parts *parts);

/** Appends a file of one sampled profile. */
struct pyro_error *speedscope_write(const struct flame_graph *graph, struct buf *out);
