#pragma once

#include <stdio.h>
#include <unistd.h>

#include "base/error.h"

/** Ends the program on an error. */
static inline void check(struct pyro_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", pyro_error_message(error));
    _exit(1);
}
