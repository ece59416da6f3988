// Copies some of a profile's samples to a new one, at a cost that does not grow with the rest.
#pragma once

#include "base/map.h"
#include "profile/rewrite.h"

struct extract {
    struct rewrite rewrite; // its `to` is the new profile
    struct map locations;   // those copied so far
    VEC(uint32_t) stack;
};

/** `extract` must be zeroed. */
struct pyro_error *extract_init(struct extract *extract, struct pyro_profile *from);
void extract_deinit(struct extract *extract);

/** Copies a sample's stack and values. `labels` is an id in the new profile. */
void extract_sample(struct extract *extract, uint32_t index, uint32_t labels);

/**
 * Calls `visit` with a profile for each value of the text label `key`, until it gives an error. The
 * samples in it lack that label. The value is "" for those that had none.
 */
struct pyro_error *profile_split(struct pyro_profile *profile, const char *key,
                                 struct pyro_error *(*visit)(void *context, const char *value,
                                                             struct pyro_profile *part),
                                 void *context);
