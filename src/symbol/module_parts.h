// What the rest of this folder may see of a module.
#pragma once

#include <sys/stat.h>

#include "symbol/elf_file.h"
#include "symbol/go_table.h"
#include "symbol/module.h"

const struct elf_file *module_elf(const struct module *module);

/** Returns the file's status when it was opened. */
const struct stat *module_status(const struct module *module);

/** Returns the root folder of the module's process, or -1 when that is our own. */
int module_root_fd(const struct module *module);

/** Returns the executable segment that holds an address, or NULL. */
const struct module_segment *module_segment_at(const struct module *module, uint64_t elf_vaddr);

/** Gives the bounds of the entry of .eh_frame or .debug_frame around an address. */
bool module_find_cfi_function(struct module *module, uint64_t elf_vaddr, uint64_t *start,
                              uint64_t *end);

/** For code without CFI: returns where its function seems to begin, or else the address itself. */
uint64_t module_guess_function_start(struct module *module, uint64_t elf_vaddr);

/** Loads the table on first use. Empty if this is not a Go binary. */
const struct go_table *module_go_table(struct module *module);
