// One module's symbols and DWARF, and how their answers combine.
#pragma once

#include "base/arena.h"
#include "symbol/child/dwarf_units.h"
#include "symbol/protocol.h"
#include "symbol/symbol_table.h"

struct namer {
    struct elf_file *files[FILE_COUNT]; // NULL where absent or unreadable
    struct symbol_table symbols;
    struct dwarf_units dwarf; // loaded on first need
    bool tried_dwarf;
};

/** Loads the symbols. Takes ownership of the descriptors, which are -1 where absent. */
void namer_init(struct namer *namer, const int fds[FILE_COUNT], bool is_vdso);
void namer_deinit(struct namer *namer);

/** The frames' strings are in `strings`, or valid until the next call. The first name may be "". */
void namer_describe(struct namer *namer, const struct query *query, enum detail detail,
                    struct arena *strings, struct source_frames *out);
