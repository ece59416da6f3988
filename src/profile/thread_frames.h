// Threads as frames, for the formats that have no labels.
#pragma once

#include "profile/profile.h"

/** Puts "thread NAME" just inside the root frame of each sample that has LABEL_THREAD_NAME. */
struct pyro_error *profile_show_threads(struct pyro_profile *profile);
