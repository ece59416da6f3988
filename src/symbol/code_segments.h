// Where a binary's code lies in its file, which is how stored frames refer to it.
#pragma once

#include "format/name_table.h"
#include "symbol/elf_file.h"

/** Whether this is a separate debug file: it describes code that it does not hold. */
bool elf_is_debug_file(const struct elf_file *elf);

/** Appends the executable segments of a binary, or of the one that a debug file was split from. */
struct pyro_error *code_segments_list(const struct elf_file *elf, name_segments *out);
