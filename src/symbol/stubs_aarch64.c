#include "symbol/stubs.h"

#ifdef __aarch64__

static const uint32_t BTI_C = 0xd503245f;

static uint32_t instruction_at(const struct elf_file *elf, uint64_t elf_vaddr)
{
    uint32_t instruction = 0;
    return elf_read_vaddr(elf, elf_vaddr, &instruction, sizeof instruction) ? instruction : 0;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (value ^ sign) - sign;
}

// A stub has up to six instructions. After any "bti c" come "adrp x16, PAGE; ldr x17, [x16, N]".
uint64_t stub_got_slot(const struct elf_file *elf, const Elf64_Shdr *plt, uint64_t elf_vaddr)
{
    uint64_t at = elf_vaddr & ~UINT64_C(3);
    if (instruction_at(elf, at) == BTI_C)
        at += 4;
    for (int tries = 6; tries > 0 && at >= plt->sh_addr; tries--, at -= 4) {
        uint32_t adrp = instruction_at(elf, at), load = instruction_at(elf, at + 4);
        if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
        return (at & ~UINT64_C(0xfff)) + (pages << 12) + 8 * (load >> 10 & 0xfff);
    }
    return 0;
}

uint64_t stub_jump_target(const struct elf_file *elf, uint64_t elf_vaddr, uint64_t size)
{
    if (size != 4 && (size != 8 || instruction_at(elf, elf_vaddr) != BTI_C))
        return 0;
    uint64_t at = elf_vaddr + size - 4;
    uint32_t branch = instruction_at(elf, at);
    return branch >> 26 == 5 ? at + 4 * sign_extend(branch & 0x3ffffff, 26) : 0;
}

#endif
