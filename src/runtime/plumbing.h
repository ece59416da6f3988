// Which native functions say nothing in a stack that has interpreter frames.
#pragma once

#include <stdbool.h>

#include "runtime/walk.h"

/** Whether a function only passes calls on in that language's interpreter, or starts a thread. */
bool runtime_is_plumbing(enum language_id language, const char *function);
