// Adds named frames to a profile. Its strings become valid UTF-8 on the way.
#pragma once

#include "profile/profile.h"
#include "profile/source_frame.h"
#include "symbol/module.h"

/** As location_of_frames(), but `frames` may be empty or begin with a function without a name. */
uint32_t location_in_module(struct pyro_profile *profile, struct module *module, uint64_t elf_vaddr,
                            struct source_frames *frames);

/** Returns the id of the mapping that an address of a module lies in. */
uint32_t mapping_in_module(struct pyro_profile *profile, const struct module *module,
                           uint64_t elf_vaddr);

/** Returns where the CFI says that the function around an address begins, or 0. */
uint64_t function_start_in_module(struct module *module, uint64_t elf_vaddr);
