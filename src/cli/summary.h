// What a person wants to know when a recording ends.
#pragma once

#include <stdio.h>

#include "inproc/kinds.h"
#include "profile/profile.h"

/** Prints the top functions of a profile, and how much of it is lost, truncated or unnamed. */
struct pyro_error *summary_print(const struct pyro_profile *profile, const struct kind *kind,
                                 FILE *to);
