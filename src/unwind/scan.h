// Works a rule out from machine code, for functions with neither CFI nor a frame pointer. musl is
// built that way, and so is much hand-written assembly. Signal-safe.
#pragma once

#include "unwind/code.h"

/** False when the code does not show its frame beyond doubt. */
bool scan_find_rule(const struct unwind_code *code, uint64_t pc, bool interrupted,
                    struct unwind_rule *rule);
