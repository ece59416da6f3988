// Profile types by the short names that people type: "cpu", "inuse_space", "mutex:delay".
#pragma once

#include "cli/query_client.h"

/** Appends the shortest name that picks `id` among `ids`. */
void type_append_short_name(struct buf *out, const char *id, struct name_list ids);

/** Appends the short names of all, with commas between them. */
void type_append_short_names(struct buf *out, struct name_list ids);

/**
 * Finds the one of `ids`, which must not be empty, that has this ID or start of an ID, sample type,
 * or first part. Without a `name` it takes CPU time, or failing that what is likeliest of interest.
 */
struct pyro_error *type_choose(const char *name, struct name_list ids, const char **out);
