// The native functions by which Ruby runs its frames.
#pragma once

#include "runtime/language.h"

struct pyro_error *ruby_add_loop(struct engine *engine, const struct image *image);
bool ruby_is_plumbing(const char *function);
