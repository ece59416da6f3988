// DWARF expressions, as far as call frame information uses them.
#pragma once

#include "unwind/cursor.h"

/** `block` is a length and that many bytes. `first` is on the stack beforehand, unless NULL. */
bool expression_evaluate(const uint8_t *block, const struct unwind_cursor *cursor,
                         const uint64_t *first, uint64_t *out);
