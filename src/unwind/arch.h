// The architecture being built for. Its twin files define the same names.
#pragma once

#if defined(__x86_64__)
#include "unwind/x86_64.h"
#elif defined(__aarch64__)
#include "unwind/aarch64.h"
#else
#error "Pyrometer supports x86-64 and aarch64"
#endif
