// Descriptors that the rest of the process cannot see.
#pragma once

#include <stdbool.h>

/**
 * Gives the calling thread an empty descriptor table of its own, if the kernel can (Linux 5.9).
 * The host can then neither close what the thread opens nor have a file closed by it, and a forked
 * child inherits none of it. No callback of the host's may run on the thread afterwards.
 */
bool own_descriptors_begin(void);
