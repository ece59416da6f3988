// The process that the user names with --pid, for the commands that only look at it.
#pragma once

#include <sys/types.h>

#include "base/error.h"

/** Gives an error if there is no such process, or if the id is a thread's. */
struct pyro_error *named_process_check(pid_t pid);

/** Prints a line with its pid and its command. */
void named_process_print(pid_t pid);

/** Returns the number after `key`, such as "Uid:", in a process's status; or -1. 0 is ourselves. */
int64_t status_number(pid_t pid, const char *key, int base);
