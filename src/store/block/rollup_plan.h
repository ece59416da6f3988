// Chooses the roll-ups of one type of a block that can stand in for profiles. One can only if all
// that it holds is asked for, so answers are the same with them and without.
#pragma once

#include "store/scan.h"

struct scanned_series {
    bool is_in_range; // false only if it has no profile there
    struct series_tag tag;
    uint32_t first_taken, taken_count; // the roll-ups that hold some of it, in order of time
};

struct taken_rollup {
    const struct rollup *rollup;
    struct series_tag tag;
};

/** A zeroed one is ready. */
struct rollup_plan {
    VEC(struct taken_rollup) taken;
};

/** Replaces the plan, and sets the last fields of the type's `series`. */
struct pyro_error *rollup_plan_make(struct rollup_plan *plan, const struct block_index *index,
                                    const struct block_type *type, const struct store_scan *scan,
                                    struct scanned_series *series);
void rollup_plan_deinit(struct rollup_plan *plan);
