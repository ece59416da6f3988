// The compressed parts of an ELF file.
#pragma once

#include "symbol/elf_file.h"

/** Where a section's bytes are in the file, and what they become. */
struct section_content {
    enum {
        CONTENT_PLAIN,
        CONTENT_ZLIB,
        CONTENT_ZSTD
    } encoding;
    uint64_t file_offset, stored_size, size;
};

/** Understands SHF_COMPRESSED, and the older sections named .zdebug_*. */
bool section_content_of(const struct elf_file *elf, const Elf64_Shdr *section,
                        struct section_content *out);

/** Writes the `size` bytes of a compressed section. The file's size does not bound that. */
bool section_inflate(const struct elf_file *elf, const struct section_content *content, void *out);

/** Returns the file of symbols inside .gnu_debugdata (MiniDebugInfo), or NULL. */
struct elf_file *elf_open_mini_debug_info(const struct elf_file *elf);
