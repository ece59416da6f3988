// CPU time by stack over one period, with frames still as addresses. It holds on to their modules,
// so it can be named on another thread while sampling goes on.
#pragma once

#include "symbol/symbolizer.h"

/** Returned in place of a frame or a row when the tally is full or out of memory. */
#define TALLY_FULL INTERN_NONE

struct tally_row {
    int64_t samples, cpu_ns;
    int64_t claim_ns; // CPU time that exited threads may have used here after their last samples
};

/** A zeroed tally is empty and ready. */
struct tally {
    struct intern frames, texts, stacks;
    VEC(struct tally_row) rows; // one per stack
    struct tally_row lost;
    int64_t unsampled_ns;
};

/** Code in a module, or in the kernel if `module` is NULL. */
uint32_t tally_code_frame(struct tally *tally, struct module *module, uint64_t address);

/** Code in a file that could not be read. */
uint32_t tally_file_frame(struct tally *tally, const char *path, uint64_t file_offset);

/** A frame that is only a name. */
uint32_t tally_named_frame(struct tally *tally, const char *name);

/** Returns the index of a stack's row. `frames` is leaf first. */
uint32_t tally_stack(struct tally *tally, const uint32_t *frames, size_t depth);

/**
 * Accounts for CPU time that no sample covers. It goes to the rows' claims, first those of sampled
 * stacks, and then up to `unclaimed_limit_ns` to FRAME_UNSAMPLED. Returns how much was placed.
 */
int64_t tally_settle(struct tally *tally, int64_t missing_ns, int64_t unclaimed_limit_ns);

/** Names the frames and adds the stacks to a profile whose columns are samples and CPU time. */
struct pyro_error *tally_report(const struct tally *tally, struct symbolizer *symbolizer,
                                int64_t deadline_ns, struct pyro_profile *profile);

/** Frees the tally, and leaves it empty and ready. */
void tally_deinit(struct tally *tally);
