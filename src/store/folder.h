// The store's folder: who holds it, which version of the format is in it, and how full its disk is.
#pragma once

#include "base/error.h"

#define FOLDER_MARK "FORMAT"
#define FOLDER_CATALOG "catalog.db"
#define MARK_PREFIX "pyrometer store "

/** Refuses the text of a mark that is not ours, or of a newer format. */
struct pyro_error *mark_check_format(const char *text);

/**
 * Creates the folder if need be, and locks it for as long as *fd is open. Refuses one that is
 * locked or has a newer format. *is_new says that no store has been completed there yet.
 */
struct pyro_error *folder_claim(const char *path, int *fd, bool *is_new);

/** Durably marks a new folder as a complete store of this version. */
struct pyro_error *folder_mark(int fd);

/** Marks a new folder as a backup that is not complete, which no server opens. */
struct pyro_error *folder_mark_as_partial(int fd);

/** For reading a store that a server may have open. Refuses what is none, or has a newer format. */
struct pyro_error *folder_check_format(const char *path);

/** Returns PYRO_ERROR_UNAVAILABLE if less of the disk is free. */
struct pyro_error *folder_check_space(int fd, double least_percent);

// With an `fd` of -1, as in a cluster, there is always room and never a reserve.
//
// Even opening the catalog or deleting from it takes some room, so a file holds that in reserve.

/** Makes the file, if it is missing and there is ample room. */
void folder_tend_reserve(int fd);

/** Returns whether there was one. */
bool folder_release_reserve(int fd);
