// The lines of a Ruby instruction sequence.
#pragma once

#include "runtime/ruby/objects.h"

struct ruby_lines;

/** Copies the table of the body at a runtime_addr, which has `words` of code. NULL on failure. */
const struct ruby_lines *ruby_lines_read(struct runtime *runtime, uint64_t body, uint32_t words,
                                         struct arena *arena);

/** Returns the line of the instruction that has a word of the code, or 0. */
uint32_t ruby_lines_find(const struct ruby_lines *lines, uint64_t word);
