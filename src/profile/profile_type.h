// Profile types, whose IDs read "process_cpu:cpu:nanoseconds:cpu:nanoseconds".
#pragma once

#include "base/arena.h"
#include "base/error.h"

/** The five parts of an ID, in order. Any may be "". */
struct profile_type {
    const char *name, *sample_type, *sample_unit, *period_type, *period_unit;
};

/** Splits an ID into parts that live in `arena`. A sixth part is ignored. */
struct pyro_error *profile_type_parse(const char *id, struct arena *arena,
                                      struct profile_type *out);

/** Returns the ID, or NULL when out of memory. */
const char *profile_type_id(const struct profile_type *type, struct arena *arena);

/** Whether a sample type counts what exists at one moment, as inuse_space and goroutine do. */
bool profile_type_is_in_use(const char *sample_type);
