// Works a rule out from machine code, for functions with neither CFI nor a frame pointer. musl is
// built that way, and so is much hand-written assembly. Signal-safe.
#pragma once

#include "unwind/code.h"

/** False when the code does not show its frame beyond doubt. */
bool scan_find_rule(const struct unwind_code *code, uint64_t pc, bool interrupted,
                    struct unwind_rule *rule);

/** The rule at a return address by what the function has done since `start`, from sp if it can. */
bool scan_rule_since(const struct unwind_code *code, uint64_t start, uint64_t pc,
                     struct unwind_rule *rule);
