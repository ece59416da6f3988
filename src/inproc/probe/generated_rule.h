// The rules for the code that this process has generated.
#pragma once

#include "unwind/cursor.h"
#include "unwind/rule.h"

/** The cursor is in code of no image. Signal-safe. */
void generated_rule_find(const struct unwind_cursor *cursor, struct unwind_rule *rule);
