// Keeps our descriptors apart from those of a program that we live in.
#pragma once

#include <stdbool.h>

/**
 * Gives the calling thread an empty descriptor table of its own, if the kernel can (Linux 5.9).
 * The host can then neither close what the thread opens nor have a file closed by it, and a forked
 * child inherits none of it. No callback of the host's may run on the thread afterwards.
 */
bool own_descriptors_begin(void);

/**
 * For a descriptor that turns out not to be the file that was opened. The host may have closed it,
 * and got the number for a file of its own. So it is closed only if it is read-only and has `flag`,
 * such as O_NONBLOCK, which ours were opened with.
 */
void close_if_ours(int fd, int flag);
