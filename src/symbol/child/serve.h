// The main loop of the symbolizer's child.
#pragma once

#include "base/error.h"

/** Answers requests on standard input, then exits. Returns only if that is no socket. */
struct pyro_error *symbol_child_serve(size_t memory_bytes);
