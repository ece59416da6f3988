// The threads of all of a Ruby's ractors. See struct language.
#pragma once

#include "runtime/runtime.h"

bool ruby_list_threads(struct runtime *runtime, bool with_names, runtime_threads *out);
