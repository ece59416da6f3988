// The names and lines of PHP frames, as struct language asks for them.
#pragma once

#include "runtime/language.h"

bool php_describe(struct runtime *runtime, const struct runtime_frame *frame, struct arena *arena,
                  struct code_names *out);
uint32_t php_find_line(struct runtime *runtime, const struct code_names *names,
                       const struct runtime_frame *frame);
bool php_name_kept(const struct runtime_frame *frame, const struct kept_texts *kept,
                   struct arena *arena, struct named_frame *out);
