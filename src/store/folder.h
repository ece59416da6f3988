// The store's folder: who holds it, and which version of the format is in it.
#pragma once

#include "base/error.h"

/**
 * Creates the folder if need be, and locks it for as long as *fd is open. Refuses one that is
 * locked or has a newer format. *is_new says that no store has been completed there yet.
 */
struct pyro_error *folder_claim(const char *path, int *fd, bool *is_new);

/** Durably marks a new folder as a complete store of this version. */
struct pyro_error *folder_mark(int fd);
