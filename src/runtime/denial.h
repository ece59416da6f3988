// Why the kernel would not let us read a process's memory.
#pragma once

#include <sys/types.h>

#include "base/error.h"

/** Returns an error that names the missing permission, and how to get it. */
NEW_ERROR struct pyro_error *denial_explain(pid_t pid, int errnum);
