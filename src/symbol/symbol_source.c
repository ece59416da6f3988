#include "symbol/symbol_source.h"

static bool find_section_source(const struct elf_file *elf, uint32_t type,
                                struct symbol_source *out)
{
    elf_each_section (section, elf) {
        if (section->sh_type != type || section->sh_link >= elf->section_count)
            continue;
        const Elf64_Shdr *strings = &elf->sections[section->sh_link];
        *out = (struct symbol_source){section->sh_offset, section->sh_size, strings->sh_offset,
                                      strings->sh_size, .is_full = type == SHT_SYMTAB};
        return true;
    }
    return false;
}

// The last symbol is the one that ends the chain of the highest bucket.
static uint64_t count_by_gnu_hash(const struct elf_file *elf, uint64_t elf_vaddr)
{
    struct {
        uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
    } header;
    if (!elf_vaddr || !elf_read_vaddr(elf, elf_vaddr, &header, sizeof header))
        return 0;
    uint64_t file_offset = 0,
             buckets = elf_vaddr + sizeof header + 8 * (uint64_t)header.bloom_words;
    uint64_t len = elf_locate(elf, buckets, &file_offset);
    struct elf_table words;
    elf_table_at(&words, elf, file_offset, len);
    uint32_t word, last_chain = 0;
    for (uint32_t i = 0; i < header.bucket_count && elf_table_next(&words, &word, sizeof word); i++)
        last_chain = MAX(last_chain, word);
    for (uint64_t i = header.first_symbol; last_chain && elf_table_next(&words, &word, 4); i++)
        if (i >= last_chain && (word & 1))
            return i + 1;
    return 0;
}

static uint64_t count_dynamic_symbols(const struct elf_file *elf)
{
    uint64_t hash = elf_dynamic_value(elf, DT_HASH);
    uint32_t count;
    if (hash && elf_read_vaddr(elf, hash + 4, &count, sizeof count))
        return count;
    return count_by_gnu_hash(elf, elf_dynamic_value(elf, DT_GNU_HASH));
}

static bool find_dynamic_source(const struct elf_file *elf, struct symbol_source *out)
{
    *out = (struct symbol_source){.symbols_len = count_dynamic_symbols(elf) * sizeof(Elf64_Sym),
                                  .strings_len = elf_dynamic_value(elf, DT_STRSZ)};
    return out->symbols_len && elf_locate(elf, elf_dynamic_value(elf, DT_SYMTAB), &out->symbols) &&
           elf_locate(elf, elf_dynamic_value(elf, DT_STRTAB), &out->strings);
}

bool symbol_source_full(const struct elf_file *elf, struct symbol_source *out)
{
    return find_section_source(elf, SHT_SYMTAB, out);
}

bool symbol_source_dynamic(const struct elf_file *elf, struct symbol_source *out)
{
    return find_section_source(elf, SHT_DYNSYM, out) || find_dynamic_source(elf, out);
}

uint64_t symbol_source_bytes(const struct elf_file *elf)
{
    struct symbol_source full = {0}, dynamic = {0};
    symbol_source_full(elf, &full);
    symbol_source_dynamic(elf, &dynamic);
    const uint64_t parts[] = {full.symbols_len, full.strings_len, dynamic.symbols_len,
                              dynamic.strings_len};
    uint64_t bytes = 0;
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        bytes += MIN(parts[i], elf->size);
    return bytes;
}
