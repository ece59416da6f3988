// Tells waits for locks from other futex waits, such as those of condition variables and of idle
// workers. The system call is the same, so it goes by the names of the functions that made it.
#pragma once

#include "profile/profile.h"

/** Give a label of this name, with any value, to each sample whose event had SAMPLE_FUTEX. */
#define LABEL_FUTEX_WAIT "futex_wait"

/**
 * Call it on a lock profile once its frames have names. Of the samples with that label, it drops
 * those that no name shows to be of a lock, and takes the label from the rest.
 */
struct pyro_error *lock_filter(struct pyro_profile *profile);
