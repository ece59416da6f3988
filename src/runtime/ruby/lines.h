// The lines of a Ruby instruction sequence.
#pragma once

#include "runtime/ruby/objects.h"

struct ruby_lines;

/** Copies the table of a body, which was read from `body_addr`. NULL on failure. */
const struct ruby_lines *ruby_lines_read(struct runtime *runtime, uint64_t body_addr,
                                         const struct mri_body *body, struct arena *arena);

/** Returns the line that a frame with this pc is on, or 0 if it has not begun or is elsewhere. */
uint32_t ruby_lines_find(const struct ruby_lines *lines, uint64_t pc);
