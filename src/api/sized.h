// Public structs that begin with their size, and may be older or newer than ours.
#pragma once

#include "base/error.h"

/** Copies a caller's struct, or with NULL the defaults, into ours. Unknown fields must be zero. */
#define SIZED_READ(theirs, ours, name) sized_read(theirs, ours, sizeof *(ours), name)
struct pyro_error *sized_read(const void *theirs, void *ours, size_t our_size, const char *name);

/** Fills in as much of a caller's struct as both sides know, and zeroes the rest. */
#define SIZED_WRITE(ours, theirs, name) sized_write(ours, sizeof *(ours), theirs, name)
struct pyro_error *sized_write(const void *ours, size_t our_size, void *theirs, const char *name);
