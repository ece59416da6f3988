// Takes the place of fsync() and fdatasync() in this test program, for SQLite's calls too, so that
// tests can count flushes, fail them, hold them up and die in them.
#pragma once

#include "base/macros.h"

/** Makes flushes succeed again, and sets the count to 0. The next flush is number 1. */
void flushes_reset(void);
size_t flushes_count(void);

/** Makes the flushes from number `first` to number `last` fail with EIO. */
void flushes_fail(size_t first, size_t last);

/** Kills the process with SIGKILL in place of that flush. */
void flushes_kill_at(size_t number);

/** Makes flushes wait until flushes_reset(). */
void flushes_hold(void);

/** Returns once a flush is being held. */
void flushes_wait_until_held(void);
