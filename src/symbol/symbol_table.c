#include "symbol/symbol_table.h"

#include <string.h>

#include "base/sorted.h"
#include "symbol/stubs.h"

enum {
    MAX_TABLE_BYTES = 256 << 20, // in the file, with its strings
    MAX_NESTED = 64, // how many symbols may lie inside a function, before an address in it
};

// Where a table of symbols and its strings are in the file.
struct source {
    uint64_t symbols, symbols_len, strings, strings_len;
    bool is_full;
};

static bool find_section_source(const struct elf_file *elf, uint32_t type, struct source *out)
{
    elf_each_section (section, elf) {
        if (section->sh_type != type || section->sh_link >= elf->section_count)
            continue;
        const Elf64_Shdr *strings = &elf->sections[section->sh_link];
        *out = (struct source){section->sh_offset, section->sh_size, strings->sh_offset,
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

static bool find_dynamic_source(const struct elf_file *elf, struct source *out)
{
    *out = (struct source){.symbols_len = count_dynamic_symbols(elf) * sizeof(Elf64_Sym),
                           .strings_len = elf_dynamic_value(elf, DT_STRSZ)};
    return out->symbols_len && elf_locate(elf, elf_dynamic_value(elf, DT_SYMTAB), &out->symbols) &&
           elf_locate(elf, elf_dynamic_value(elf, DT_STRTAB), &out->strings);
}

// Returns how much code its section has from a symbol on: none if it is not code.
static uint64_t code_after(const struct elf_file *elf, const Elf64_Sym *entry)
{
    if (entry->st_shndx >= elf->section_count)
        return 0;
    const Elf64_Shdr *section = &elf->sections[entry->st_shndx];
    uint64_t into = entry->st_value - section->sh_addr;
    bool is_code = (section->sh_flags & SHF_EXECINSTR) && into < section->sh_size;
    return is_code ? section->sh_size - into : 0;
}

static bool is_function(const struct elf_file *elf, const Elf64_Sym *entry, const char *name)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF || !*name)
        return false;
    if (type == STT_FUNC || type == STT_GNU_IFUNC)
        return true;
    // Not the marks that assemblers and annobin leave, such as "$x" and ".L3".
    return type == STT_NOTYPE && *name != '$' && *name != '.' && code_after(elf, entry);
}

static void add_source(struct symbol_table *table, const struct elf_file *elf,
                       const struct source *source)
{
    if (source->symbols_len > MAX_TABLE_BYTES ||
        source->strings_len > MAX_TABLE_BYTES - source->symbols_len)
        return;
    char *strings = elf_load(elf, source->strings, source->strings_len);
    if (!strings || !vec_push(&table->string_tables, strings)) {
        free(strings);
        return;
    }
    table->string_bytes += source->strings_len;
    for (size_t i = 0; i < source->strings_len; i++)
        if (strings[i] == '@')
            strings[i] = '\0';

    struct elf_table entries;
    elf_table_at(&entries, elf, source->symbols, source->symbols_len);
    for (Elf64_Sym entry; elf_table_next(&entries, &entry, sizeof entry);) {
        const char *name = strings + MIN(entry.st_name, source->strings_len);
        if (!is_function(elf, &entry, name))
            continue;
        // Between dynamic symbols lie functions that have none, so a label's end is unknown.
        uint64_t size = entry.st_size || !source->is_full ? entry.st_size : code_after(elf, &entry);
        struct symbol symbol = {.start = entry.st_value,
                                .name = name,
                                .size = (uint32_t)MIN(size, UINT32_MAX),
                                .is_label = !entry.st_size,
                                .is_local = ELF64_ST_BIND(entry.st_info) == STB_LOCAL,
                                .is_weak = ELF64_ST_BIND(entry.st_info) == STB_WEAK};
        if (!vec_push(&table->symbols, symbol))
            return;
    }
}

bool symbol_table_add_full(struct symbol_table *table, const struct elf_file *elf)
{
    size_t before = table->symbols.len;
    struct source source;
    if (find_section_source(elf, SHT_SYMTAB, &source))
        add_source(table, elf, &source);
    return table->symbols.len > before;
}

void symbol_table_add_dynamic(struct symbol_table *table, const struct elf_file *elf)
{
    struct source source;
    if (find_section_source(elf, SHT_DYNSYM, &source) || find_dynamic_source(elf, &source))
        add_source(table, elf, &source);
}

// Among aliases: "free" before "__libc_free", "cfree" and the local "__GI___libc_free".
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    const size_t keys[][2] = {{a->is_label, b->is_label},
                              {a->is_local, b->is_local},
                              {strspn(a->name, "_"), strspn(b->name, "_")},
                              {strlen(a->name), strlen(b->name)},
                              {a->is_weak, b->is_weak},
                              {b->size, a->size}};
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        if (keys[i][0] != keys[i][1])
            return COMPARE(keys[i][0], keys[i][1]);
    return strcmp(a->name, b->name);
}

void symbol_table_sort(struct symbol_table *table)
{
    vec_sort(&table->symbols, compare_symbols);
    size_t kept = 0;
    vec_each (symbol, &table->symbols)
        if (!kept || table->symbols.items[kept - 1].start != symbol->start)
            table->symbols.items[kept++] = *symbol;
    table->symbols.len = kept;
}

void symbol_table_follow_jumps(struct symbol_table *table, const struct elf_file *elf)
{
    for (size_t i = table->symbols.len; i-- > 0;) {
        const struct symbol *from = &table->symbols.items[i];
        struct symbol target = {.start = stub_jump_target(elf, from->start, from->size),
                                .name = from->name,
                                .is_label = true};
        if (target.start && !vec_push(&table->symbols, target))
            break;
    }
    symbol_table_sort(table);
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t elf_vaddr,
                              uint64_t function_start)
{
    const struct symbol *symbols = table->symbols.items;
    size_t after = count_starting_by(&table->symbols, elf_vaddr);
    if (!after)
        return NULL;
    const struct symbol *label = symbols[after - 1].is_label ? &symbols[after - 1] : NULL;
    for (size_t i = after; i-- > 0 && after - i <= MAX_NESTED;) {
        if (symbols[i].is_label)
            continue;
        if (elf_vaddr - symbols[i].start < symbols[i].size)
            return symbols[i].name;
        if (label && label->start - symbols[i].start < symbols[i].size) // it ends with its function
            label = NULL;
    }
    if (!label)
        return NULL;
    bool covers =
        function_start ? label->start >= function_start : elf_vaddr - label->start < label->size;
    return covers ? label->name : NULL;
}

uint64_t symbol_table_next_change(const struct symbol_table *table, uint64_t elf_vaddr)
{
    const struct symbol *symbols = table->symbols.items;
    size_t after = count_starting_by(&table->symbols, elf_vaddr);
    uint64_t change = after < table->symbols.len ? symbols[after].start : UINT64_MAX;
    for (size_t i = after; i-- > 0 && after - i <= MAX_NESTED;)
        if (symbols[i].start + symbols[i].size > elf_vaddr)
            change = MIN(change, symbols[i].start + symbols[i].size);
    return change;
}

size_t symbol_table_bytes(const struct symbol_table *table)
{
    return table->string_bytes + table->symbols.cap * sizeof *table->symbols.items;
}

void symbol_table_deinit(struct symbol_table *table)
{
    vec_each (strings, &table->string_tables)
        free(*strings);
    vec_deinit(&table->string_tables);
    vec_deinit(&table->symbols);
}
