// Unwinds through the code that Ruby's YJIT makes, which on x86-64 keeps no frame pointer.
#pragma once

#include "observe/process.h"
#include "unwind/cursor.h"

/** Returns the rule for a cursor that is in generated code, or NULL if that is not YJIT's. */
const struct unwind_rule *yjit_frame_rule(const struct process *process,
                                          const struct unwind_cursor *cursor);
