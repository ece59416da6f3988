// A module as the dynamic linker has laid it out in this process. Nothing here allocates.
#pragma once

#include <link.h>

#include "base/macros.h"

struct relocations {
    const Elf64_Rela *items;
    size_t count;
};

/** Valid while the module stays loaded, as it does during a dl_iterate_phdr() callback. */
struct linked_module {
    uintptr_t bias;
    const Elf64_Phdr *segments;
    size_t segment_count;
    const char *strings, *soname;
    const Elf64_Sym *symbols;
    const Elf64_Versym *versions;
    const uint32_t *gnu_hash, *sysv_hash;
    struct relocations data_relocations, plt_relocations;
};

struct linked_module linked_module_of(const struct dl_phdr_info *info);

/** Returns the segment of this type that holds an address, or NULL. */
const Elf64_Phdr *linked_module_segment(const struct linked_module *module, uint32_t type,
                                        uintptr_t runtime_addr);

/** Returns the default version of a function that the module itself defines and exports, or NULL.
 */
void *linked_module_function(const struct linked_module *module, const char *name);

/** The same for the first module to define it, of those loaded after the one that holds `after`. */
void *linked_function_after(const void *after, const char *name);
