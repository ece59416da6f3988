#include "symbol/stubs.h"

#ifdef __x86_64__

#include <string.h>

#define ENDBR64 "\xf3\x0f\x1e\xfa"

static bool accept_bytes(struct reader *code, const char *bytes)
{
    size_t len = strlen(bytes);
    return reader_left(code) >= len && !memcmp(code->data + code->pos, bytes, len) &&
           read_bytes(code, len);
}

// Reads an operand that is relative to the end of its instruction.
static uint64_t read_relative(struct reader *code, uint64_t code_vaddr)
{
    int32_t distance = (int32_t)read_u32le(code);
    return code->failed ? 0 : code_vaddr + code->pos + (uint64_t)distance;
}

static uint64_t decode_stub(const struct elf_file *elf, uint64_t start, size_t size)
{
    uint8_t bytes[16];
    if (!elf_read_vaddr(elf, start, bytes, size))
        return 0;
    struct reader code = reader_of(bytes, size);
    accept_bytes(&code, ENDBR64);
    if (accept_bytes(&code, "\x41\xbb")) // mov $index, %r11d, from the mold linker
        read_u32le(&code);
    accept_bytes(&code, "\xf2"); // bnd
    return accept_bytes(&code, "\xff\x25") ? read_relative(&code, start) : 0;
}

// Stubs take 8 or 16 bytes, and not every linker says which.
uint64_t stub_got_slot(const struct elf_file *elf, const Elf64_Shdr *plt, uint64_t elf_vaddr)
{
    uint64_t into = elf_vaddr - plt->sh_addr;
    uint64_t slot = decode_stub(elf, elf_vaddr - into % 8, 8);
    return slot ? slot : decode_stub(elf, elf_vaddr - into % 16, 16);
}

uint64_t stub_jump_target(const struct elf_file *elf, uint64_t elf_vaddr, uint64_t size)
{
    uint8_t bytes[9];
    if (size > sizeof bytes || !elf_read_vaddr(elf, elf_vaddr, bytes, size))
        return 0;
    struct reader code = reader_of(bytes, size);
    accept_bytes(&code, ENDBR64);
    return accept_bytes(&code, "\xe9") ? read_relative(&code, elf_vaddr) : 0;
}

#endif
