// Turns profiles whose values count from the start of a process into what each one adds.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

/** The last profile's counters: a few words per stack, and no names. A zeroed one is ready. */
struct cumulative {
    /** Takes a profile whose totals all fell for a new process's, and so keeps the whole of it. */
    bool detects_restarts;

    bool has_baseline;
    uint64_t types;  // a hash of the cumulative columns' names
    struct map rows; // from the hash of a stack and its labels to its place in `values`
    VEC(int64_t) values;
};

/** Whether Go's runtime counts a sample type from the start: alloc_*, contentions and delay. */
bool cumulative_by_default(const char *sample_type);

/**
 * Replaces each value in the columns that are `is_cumulative` by what it has gained since the last
 * call, and remembers the originals. A stack whose value fell gets 0. With nothing to compare, as
 * on the first call, those columns become 0. Other columns are left alone.
 *
 * `is_cumulative` has a flag per sample type. NULL means cumulative_by_default().
 */
struct pyro_error *cumulative_advance(struct cumulative *last, struct pyro_profile *profile,
                                      const bool *is_cumulative);

/** Forgets the last profile. It can be used again. */
void cumulative_deinit(struct cumulative *last);
