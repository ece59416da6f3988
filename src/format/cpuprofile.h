// The .cpuprofile files of V8, as Node.js, Deno and browsers write them.
#pragma once

#include "profile/profile.h"

/**
 * Reads either layout, a list of "nodes" or the older tree under "head", into samples/count and
 * wall/nanoseconds. Bad input is PYRO_ERROR_CORRUPT, with the line or the item.
 */
struct pyro_error *cpuprofile_read(const void *data, size_t len, struct pyro_profile **out);
