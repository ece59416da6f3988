// Profiles as text, so that a test shows its input and its result.
#pragma once

#include "profile/profile.h"

/** Returns the profile of folded text such as "a;b 3\n", with the one type samples/count. */
struct pyro_profile *folded(const char *text);

/** Returns one column as sorted folded text, valid until the next call. */
const char *folded_text(const struct pyro_profile *profile, size_t column);
