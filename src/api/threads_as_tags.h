// Turns the threads of a profile's samples into tags, which servers keep.
#pragma once

#include "pyrometer.h"

/** Does nothing unless `flags` has one of THREAD_TAG_FLAGS. */
struct pyro_error *threads_as_tags(struct pyro_profile *profile, uint32_t flags);
