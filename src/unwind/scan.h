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

/**
 * For generated code, whose functions keep frame records. Where a thread was interrupted before its
 * function made one or after it left it, or in one that makes none, the record is the caller's.
 * This gives the rule for those places, and false for all others. It can err, so check where it
 * leads.
 */
bool scan_frameless_rule(const struct unwind_code *code, uint64_t pc, struct unwind_rule *rule);

/** For generated code too: the rule by the way to a return or a tail call, if one is near. */
bool scan_rule_by_exit(const struct unwind_code *code, uint64_t pc, bool interrupted,
                       struct unwind_rule *rule);
