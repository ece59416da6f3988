// What is known about the names in one of our own process's modules. The program may close our
// descriptors, and delete or overwrite the files, at any time. Threads: one at a time.
#pragma once

#include "profile/profile.h"
#include "symbol/debug_files.h"
#include "symbol/name_cache.h"
#include "symbol/namer.h"

/** Set `module`, and zero the rest. */
struct own_module {
    struct module *module;
    struct module *reopened; // the same file, if the descriptor of `module` was closed
    struct debug_files files;
    struct namer namer;
    bool is_loaded;
    struct name_cache names;
};

/** Adds the location of an address to a profile. Call own_module_rest() after the last. */
uint32_t own_module_locate(struct own_module *own, uint64_t elf_vaddr,
                           struct pyro_profile *profile);

/** Frees what is quick to read again, and returns how many bytes are still held. */
size_t own_module_rest(struct own_module *own);

/** Frees all that can be read again. */
void own_module_unload(struct own_module *own);
