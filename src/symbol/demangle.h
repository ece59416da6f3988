// Turns symbols into the names that people read.
#pragma once

#include "base/arena.h"
#include "profile/source_frame.h"

/** Whether a symbol is mangled as C++ or Rust. */
bool symbol_is_mangled(const char *symbol);

/**
 * Sets a frame's name and system_name. The name is demangled, and without the suffix of a
 * compiler's clone, Rust's hash, or lists of parameters and generic arguments. Both live as long as
 * `symbol` and `strings`.
 */
void frame_set_symbol(struct source_frame *frame, const char *symbol, struct arena *strings);

/** Removes ABI tags and lists of parameters and of template arguments from a C++ name, in place. */
void cxx_name_shorten(char *name);
