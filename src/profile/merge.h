// Arithmetic on whole profiles of the same sample types.
#pragma once

#include "profile/profile.h"

/**
 * Adds a later profile to `total`, which may also be new and without types. Values are summed, but
 * those of in-use types describe one moment, so there the later profile's replace all others.
 */
struct pyro_error *profile_merge(struct pyro_profile *total, const struct pyro_profile *later);

/** Leaves in `profile` what has changed since `earlier`. In-use values may become negative. */
struct pyro_error *profile_subtract(struct pyro_profile *profile,
                                    const struct pyro_profile *earlier);
