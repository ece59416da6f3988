// Changes a profile by building the one that replaces it, as nothing that is interned can change.
// What is not copied is gone, down to its strings.
#pragma once

#include "profile/profile.h"

struct rewrite {
    struct pyro_profile *from, *to;
};

/** Starts `to` with the types, times and comments of `from`. `rewrite` must be zeroed. */
struct pyro_error *rewrite_init(struct rewrite *rewrite, struct pyro_profile *from);
void rewrite_deinit(struct rewrite *rewrite);

/** Gives `from` the content of `to`, unless an addition to that has failed. */
struct pyro_error *rewrite_commit(struct rewrite *rewrite);

/** These copy what an id of `from` stands for, and return what stands for it in `to`. */
uint32_t rewrite_string(struct rewrite *rewrite, uint32_t id);
uint32_t rewrite_location(struct rewrite *rewrite, uint32_t id);
struct label rewrite_label(struct rewrite *rewrite, struct label label);

/** Copies every sample, with `locations[id]` of `to` in place of each location of `from`. */
struct pyro_error *rewrite_samples(struct rewrite *rewrite, const uint32_t *locations);

/** Adds every sample of `from`, as it is, to a profile that has the same types. */
struct pyro_error *rewrite_copy_samples(struct pyro_profile *to, const struct pyro_profile *from);
