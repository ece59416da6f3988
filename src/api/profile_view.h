// A profile's sample, spelled out as the public API shows it.
#pragma once

#include "profile/profile.h"

/** A zeroed view is ready, and can show one sample after another. */
struct sample_view {
    struct pyro_sample sample;
    VEC(struct label) other_labels; // those for which a pyro_sample has no place

    VEC(struct pyro_frame) frames;
    VEC(struct pyro_tag) tags;
    VEC(int64_t) values;
};

/** The strings are the profile's. The arrays are the view's, and free to change. */
struct pyro_error *sample_view_show(struct sample_view *view, const struct pyro_profile *profile,
                                    uint32_t index);
void sample_view_deinit(struct sample_view *view);
