// Spreads numbered tasks over the machine's cores.
#pragma once

#include "base/error.h"

/**
 * Starts the tasks in order, on this thread and on others. After an error no more are started, and
 * the first one is returned.
 */
struct pyro_error *
parallel_run(size_t count, struct pyro_error *(*task)(void *context, size_t index), void *context);
