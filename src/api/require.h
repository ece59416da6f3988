// For public functions, which answer a missing argument with an error.
#pragma once

#include "base/error.h"

#define REQUIRE(argument)                                                                          \
    do {                                                                                           \
        if (!(argument))                                                                           \
            return error_new(PYRO_ERROR_INVALID, "%s() needs its %s, but got NULL", __func__,      \
                             #argument);                                                           \
    } while (0)
