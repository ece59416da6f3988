// The profiles of a file that holds several kinds, such as CPU time and allocations.
#pragma once

#include "profile/profile.h"

struct named_profile {
    /** The first part of its type IDs, such as "memory"; NULL if the file does not say. */
    const char *name; // static, or one of the profile's strings
    struct pyro_profile *profile;
};

/** Owns its profiles. A zeroed list is empty and ready. */
typedef VEC(struct named_profile) profile_list;

void profile_list_deinit(profile_list *list);

/** Appends *profile, and leaves NULL there unless it fails. */
struct pyro_error *profile_list_take(profile_list *list, const char *name,
                                     struct pyro_profile **profile);

/**
 * Makes one profile with the columns of all, and empties the list. Lock profiles share their sample
 * types' names, which therefore become mutex_delay, block_delay and so on.
 */
struct pyro_error *profile_list_join(profile_list *list, struct pyro_profile **out);
