#include "symbol/symbol_table.h"

#include <string.h>

#include "base/sorted.h"
#include "symbol/stubs.h"
#include "symbol/symbol_source.h"

enum {
    MAX_TABLE_BYTES = 256 << 20, // in the file, with its strings
    LONGEST_NAME = 4096,         // that is read by itself
    MAX_NESTED = 64, // how many symbols may lie inside a function, before an address in it
};

// Returns how much code its section has from a symbol on: none if it is not code.
static uint64_t code_after(const struct elf_file *elf, const Elf64_Sym *entry)
{
    if (entry->st_shndx >= elf->section_count)
        return 0;
    const Elf64_Shdr *section = &elf->sections[entry->st_shndx];
    uint64_t into = entry->st_value - section->sh_addr;
    bool is_inside = (section->sh_flags & SHF_EXECINSTR) && into < section->sh_size;
    return is_inside ? section->sh_size - into : 0;
}

static bool is_typed_function(const Elf64_Sym *entry)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    return entry->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC);
}

static bool is_code(const struct elf_file *elf, const Elf64_Sym *entry)
{
    return is_typed_function(entry) ||
           (entry->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(entry->st_info) == STT_NOTYPE &&
            code_after(elf, entry));
}

// Returns false when out of memory.
static bool add_code(struct symbol_table *table, const struct elf_file *elf,
                     const struct symbol_source *source, const Elf64_Sym *entry, const char *name)
{
    // Not the marks that assemblers and annobin leave, such as "$x" and ".L3".
    if (!*name || (!is_typed_function(entry) && strchr("$.", *name)))
        return true;
    // Between dynamic symbols lie functions that have none, so a label's end is unknown.
    uint64_t size = entry->st_size || !source->is_full ? entry->st_size : code_after(elf, entry);
    struct symbol symbol = {.start = entry->st_value,
                            .name = name,
                            .size = (uint32_t)MIN(size, UINT32_MAX),
                            .is_label = !entry->st_size,
                            .is_local = ELF64_ST_BIND(entry->st_info) == STB_LOCAL,
                            .is_weak = ELF64_ST_BIND(entry->st_info) == STB_WEAK};
    return vec_push(&table->symbols, symbol);
}

// Returns a part of the source's strings, which the table then owns, without their versions.
static const char *load_strings(struct symbol_table *table, const struct elf_file *elf,
                                uint64_t file_offset, uint64_t len)
{
    char *strings = elf_load(elf, file_offset, len);
    if (!strings || !vec_push(&table->string_tables, strings)) {
        free(strings);
        return NULL;
    }
    table->string_bytes += len;
    for (size_t i = 0; i < len; i++)
        if (strings[i] == '@')
            strings[i] = '\0';
    return strings;
}

static void add_all(struct symbol_table *table, const struct elf_file *elf,
                    const struct symbol_source *source)
{
    if (source->symbols_len > MAX_TABLE_BYTES ||
        source->strings_len > MAX_TABLE_BYTES - source->symbols_len)
        return;
    const char *strings = load_strings(table, elf, source->strings, source->strings_len);
    struct elf_table entries;
    elf_table_at(&entries, elf, source->symbols, source->symbols_len);
    for (Elf64_Sym entry; strings && elf_table_next(&entries, &entry, sizeof entry);)
        if (is_code(elf, &entry) && !add_code(table, elf, source, &entry,
                                              strings + MIN(entry.st_name, source->strings_len)))
            return;
}

// Returns the first focus whose address is at or after another, or NULL.
static struct symbol_focus *focus_from(const struct symbol_table *table, uint64_t elf_vaddr)
{
    if (!table->foci.items)
        return NULL;
    size_t before = elf_vaddr ? count_starting_by(&table->foci, elf_vaddr - 1) : 0;
    return before < table->foci.len ? &table->foci.items[before] : NULL;
}

// Only what reaches into the span from the last function before an address up to it can name that.
static void add_near_foci(struct symbol_table *table, const struct elf_file *elf,
                          const struct symbol_source *source)
{
    struct elf_table entries;
    struct symbol_focus *focus;
    elf_table_at(&entries, elf, source->symbols, source->symbols_len);
    for (Elf64_Sym entry; elf_table_next(&entries, &entry, sizeof entry);)
        if (is_typed_function(&entry) && (focus = focus_from(table, entry.st_value)))
            focus->last_function = MAX(focus->last_function, entry.st_value);
    for (size_t i = 1; table->foci.items && i < table->foci.len; i++)
        table->foci.items[i].last_function =
            MAX(table->foci.items[i].last_function, table->foci.items[i - 1].last_function);

    elf_table_at(&entries, elf, source->symbols, source->symbols_len);
    for (Elf64_Sym entry; elf_table_next(&entries, &entry, sizeof entry);) {
        if (entry.st_name >= source->strings_len || !is_code(elf, &entry) ||
            !(focus = focus_from(table, entry.st_value)) ||
            entry.st_value + MAX(entry.st_size, 1) <= focus->last_function)
            continue;
        const char *name = load_strings(table, elf, source->strings + entry.st_name,
                                        MIN(source->strings_len - entry.st_name, LONGEST_NAME));
        if (!name || !add_code(table, elf, source, &entry, name))
            return;
    }
}

static void add_source(struct symbol_table *table, const struct elf_file *elf,
                       const struct symbol_source *source)
{
    if (table->foci.len)
        add_near_foci(table, elf, source);
    else
        add_all(table, elf, source);
}

static int compare_foci(const void *left, const void *right)
{
    return COMPARE(((const struct symbol_focus *)left)->start,
                   ((const struct symbol_focus *)right)->start);
}

bool symbol_table_focus(struct symbol_table *table, const uint64_t *elf_vaddrs, size_t count)
{
    if (!vec_resize(&table->foci, count))
        return false;
    for (size_t i = 0; i < count; i++)
        table->foci.items[i] = (struct symbol_focus){elf_vaddrs[i]};
    vec_sort(&table->foci, compare_foci);
    return true;
}

bool symbol_table_add_full(struct symbol_table *table, const struct elf_file *elf)
{
    size_t before = table->symbols.len;
    struct symbol_source source;
    if (symbol_source_full(elf, &source))
        add_source(table, elf, &source);
    return table->symbols.len > before;
}

void symbol_table_add_dynamic(struct symbol_table *table, const struct elf_file *elf)
{
    struct symbol_source source;
    if (symbol_source_dynamic(elf, &source))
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
    vec_deinit(&table->foci);
    table->string_bytes = 0;
}
