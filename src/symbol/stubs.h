// Decodes the few instructions that only pass control on. One file per architecture implements it.
#pragma once

#include "symbol/elf_file.h"

/** Returns the address of the GOT slot that the PLT stub around `elf_vaddr` jumps through, or 0. */
uint64_t stub_got_slot(const struct elf_file *elf, const Elf64_Shdr *plt, uint64_t elf_vaddr);

/** Returns where a function of `size` bytes goes, if it is a single direct jump. Otherwise 0. */
uint64_t stub_jump_target(const struct elf_file *elf, uint64_t elf_vaddr, uint64_t size);
