#include "symbol/plt.h"

#include <string.h>

#include "symbol/stubs.h"

enum {
    MAX_SYMBOL_NAME = 4096,
    STUB_ALIGNMENT = 8, // every kind of stub is a multiple of this long
};

static bool is_plt(const struct elf_file *elf, const Elf64_Shdr *section)
{
    const char *name = elf_section_name(elf, section);
    return !strncmp(name, ".plt", 4) || !strcmp(name, ".iplt");
}

static const Elf64_Shdr *find_plt(const struct elf_file *elf, uint64_t elf_vaddr)
{
    elf_each_section (section, elf)
        if (elf_vaddr - section->sh_addr < section->sh_size && is_plt(elf, section))
            return section;
    return NULL;
}

uint64_t plt_next_change(const struct elf_file *elf, uint64_t elf_vaddr)
{
    if (find_plt(elf, elf_vaddr))
        return (elf_vaddr | (STUB_ALIGNMENT - 1)) + 1;
    uint64_t change = UINT64_MAX;
    elf_each_section (section, elf)
        if (section->sh_addr > elf_vaddr && section->sh_addr < change && is_plt(elf, section))
            change = section->sh_addr;
    return change;
}

// Backwards, as the short .rela.plt follows the long .rela.dyn.
static bool find_relocation(const struct elf_file *elf, uint64_t slot, Elf64_Rela *out)
{
    for (size_t i = elf->section_count; i-- > 0;) {
        const Elf64_Shdr *section = &elf->sections[i];
        if (section->sh_type != SHT_RELA || !(section->sh_flags & SHF_ALLOC))
            continue;
        struct elf_table table;
        elf_table_at(&table, elf, section->sh_offset, section->sh_size);
        while (elf_table_next(&table, out, sizeof *out))
            if (out->r_offset == slot)
                return true;
    }
    return false;
}

static const char *dynamic_symbol_name(const struct elf_file *elf, uint64_t index,
                                       struct arena *strings)
{
    Elf64_Sym symbol;
    uint64_t elf_vaddr = elf_dynamic_value(elf, DT_SYMTAB) + index * sizeof symbol;
    if (!elf_read_vaddr(elf, elf_vaddr, &symbol, sizeof symbol))
        return NULL;
    char name[MAX_SYMBOL_NAME];
    uint64_t file_offset = 0;
    uint64_t left =
        elf_locate(elf, elf_dynamic_value(elf, DT_STRTAB) + symbol.st_name, &file_offset);
    size_t len = MIN(left, sizeof name);
    if (!len || !elf_read(elf, file_offset, name, len) || !*name)
        return NULL;
    return arena_copy(strings, name, strnlen(name, len));
}

static bool find_stubs_relocation(const struct elf_file *elf, uint64_t elf_vaddr, Elf64_Rela *out)
{
    const Elf64_Shdr *plt = find_plt(elf, elf_vaddr);
    uint64_t slot = plt ? stub_got_slot(elf, plt, elf_vaddr) : 0;
    return slot && find_relocation(elf, slot, out);
}

uint64_t plt_named_after(const struct elf_file *elf, uint64_t elf_vaddr)
{
    Elf64_Rela relocation;
    bool is_own =
        find_stubs_relocation(elf, elf_vaddr, &relocation) && !ELF64_R_SYM(relocation.r_info);
    return is_own ? (uint64_t)relocation.r_addend : elf_vaddr;
}

const char *plt_find_target(const struct elf_file *elf, const struct symbol_table *symbols,
                            uint64_t elf_vaddr, struct arena *strings)
{
    Elf64_Rela relocation;
    if (!find_stubs_relocation(elf, elf_vaddr, &relocation))
        return NULL;
    if (ELF64_R_SYM(relocation.r_info))
        return dynamic_symbol_name(elf, ELF64_R_SYM(relocation.r_info), strings);
    // An ifunc of the module itself: this is its resolver, which bears its name.
    uint64_t resolver = (uint64_t)relocation.r_addend;
    return symbol_table_find(symbols, resolver, resolver);
}
