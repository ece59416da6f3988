// Names Ruby's frames as the backtraces of Ruby 3.4 do, in every version. See struct language.
#pragma once

#include "runtime/language.h"

bool ruby_describe(struct runtime *runtime, const struct runtime_frame *frame, struct arena *arena,
                   struct code_names *out);

uint32_t ruby_find_line(struct runtime *runtime, const struct code_names *names,
                        const struct runtime_frame *frame);
