// Adds the public API's samples to a profile.
#pragma once

#include "profile/profile.h"

/** Set `profile`, and zero the rest. */
struct profile_intake {
    struct pyro_profile *profile;
    VEC(struct label) labels; // the caller may put more labels here for the next sample

    VEC(uint32_t) stack;
    VEC(struct line) lines;

    const struct pyro_profile *original;
    struct intern functions;   // the original's, without their first lines
    VEC(uint32_t) start_lines; // of each of those
};

/**
 * For samples that come from `original`. A frame that is still in one of its mappings or functions
 * gets back what a pyro_frame does not show of them.
 */
struct pyro_error *profile_intake_recall(struct profile_intake *intake,
                                         const struct pyro_profile *original);

struct pyro_error *profile_intake_add(struct profile_intake *intake,
                                      const struct pyro_sample *sample);
void profile_intake_deinit(struct profile_intake *intake);
