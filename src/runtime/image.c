#include "runtime/image.h"

#include <string.h>

enum {
    MAX_NAME = 128,
    MAX_CHAIN = 4096,
    MAX_TABLE_BYTES = 64 << 20,
    MAX_TEXT_SEARCH = 256 << 20,
    TEXT_CHUNK = 64 << 10,
};

static bool take_symbol(const Elf64_Sym *entry, struct image_symbol *out)
{
    if (entry->st_shndx == SHN_UNDEF)
        return false;
    out->elf_vaddr = entry->st_value;
    out->size = entry->st_size;
    out->is_thread_local = ELF64_ST_TYPE(entry->st_info) == STT_TLS;
    return true;
}

static bool is_export(const struct elf_file *elf, uint32_t index, struct image_symbol *wanted)
{
    Elf64_Sym entry;
    char name[MAX_NAME];
    size_t len = strlen(wanted->name) + 1;
    uint64_t at = elf_dynamic_value(elf, DT_SYMTAB) + index * sizeof entry;
    return len <= sizeof name && elf_read_vaddr(elf, at, &entry, sizeof entry) &&
           elf_read_vaddr(elf, elf_dynamic_value(elf, DT_STRTAB) + entry.st_name, name, len) &&
           !memcmp(name, wanted->name, len) && take_symbol(&entry, wanted);
}

// Gives 0 on failure.
static uint32_t word_at(const struct elf_file *elf, uint64_t table, uint64_t index)
{
    uint32_t word;
    return elf_read_vaddr(elf, table + index * sizeof word, &word, sizeof word) ? word : 0;
}

static bool find_by_gnu_hash(const struct elf_file *elf, uint64_t table, struct image_symbol *out)
{
    struct {
        uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
    } header;
    if (!elf_read_vaddr(elf, table, &header, sizeof header) || !header.bucket_count)
        return false;
    uint32_t hash = 5381;
    for (const char *c = out->name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    uint64_t buckets = table + sizeof header + 8 * (uint64_t)header.bloom_words;
    uint32_t index = word_at(elf, buckets, hash % header.bucket_count);
    for (int i = 0; index && index >= header.first_symbol && i < MAX_CHAIN; i++, index++) {
        uint32_t link =
            word_at(elf, buckets, (uint64_t)header.bucket_count + index - header.first_symbol);
        if ((link | 1) == (hash | 1) && is_export(elf, index, out))
            return true;
        if (!link || (link & 1))
            break;
    }
    return false;
}

static bool find_by_sysv_hash(const struct elf_file *elf, uint64_t table, struct image_symbol *out)
{
    uint32_t bucket_count = table ? word_at(elf, table, 0) : 0, hash = 0;
    if (!bucket_count)
        return false;
    for (const char *c = out->name; *c; c++) {
        hash = (hash << 4) + (uint8_t)*c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t index = word_at(elf, table, 2 + (uint64_t)(hash % bucket_count));
    for (int i = 0; index && i < MAX_CHAIN; i++) {
        if (is_export(elf, index, out))
            return true;
        index = word_at(elf, table, 2 + (uint64_t)bucket_count + index);
    }
    return false;
}

bool image_find_export(const struct image *image, const char *name, struct image_symbol *out)
{
    *out = (struct image_symbol){.name = name};
    uint64_t table = elf_dynamic_value(image->elf, DT_GNU_HASH);
    return table ? find_by_gnu_hash(image->elf, table, out)
                 : find_by_sysv_hash(image->elf, elf_dynamic_value(image->elf, DT_HASH), out);
}

typedef void symbol_visitor(void *context, const Elf64_Sym *entry, const char *name);

// Returns whether the file has a table of this type.
static bool each_symbol(const struct elf_file *elf, uint32_t type, symbol_visitor *visit,
                        void *context)
{
    elf_each_section (section, elf) {
        if (section->sh_type != type || section->sh_link >= elf->section_count)
            continue;
        const Elf64_Shdr *strings = &elf->sections[section->sh_link];
        if (section->sh_size > MAX_TABLE_BYTES || strings->sh_size > MAX_TABLE_BYTES)
            return false;
        AUTO_FREE char *names = elf_load(elf, strings->sh_offset, strings->sh_size);
        struct elf_table table;
        elf_table_at(&table, elf, section->sh_offset, section->sh_size);
        for (Elf64_Sym entry; names && elf_table_next(&table, &entry, sizeof entry);)
            visit(context, &entry, names + MIN(entry.st_name, strings->sh_size));
        return names;
    }
    return false;
}

struct wanted {
    struct image_symbol *symbols;
    size_t count;
};

static bool is_found(const struct image_symbol *symbol)
{
    return symbol->elf_vaddr || symbol->size;
}

static void take_if_wanted(void *context, const Elf64_Sym *entry, const char *name)
{
    const struct wanted *wanted = context;
    for (struct image_symbol *at = wanted->symbols; at < wanted->symbols + wanted->count; at++)
        if (*at->name == *name && !is_found(at) && !strcmp(at->name, name))
            take_symbol(entry, at);
}

void image_find_symbols(const struct image *image, struct image_symbol *symbols, size_t count)
{
    bool has_all = true;
    for (size_t i = 0; i < count; i++)
        has_all &= image_find_export(image, symbols[i].name, &symbols[i]);
    if (!has_all)
        each_symbol(image->elf, SHT_SYMTAB, take_if_wanted, &(struct wanted){symbols, count});
}

struct function_search {
    const char *prefix;
    void (*visit)(void *context, const struct image_symbol *symbol);
    void *context;
};

static void visit_if_function(void *context, const Elf64_Sym *entry, const char *name)
{
    const struct function_search *search = context;
    struct image_symbol symbol = {.name = name};
    if (ELF64_ST_TYPE(entry->st_info) == STT_FUNC &&
        !strncmp(name, search->prefix, strlen(search->prefix)) && take_symbol(entry, &symbol))
        search->visit(search->context, &symbol);
}

void image_each_function(const struct image *image, const char *prefix,
                         void (*visit)(void *context, const struct image_symbol *symbol),
                         void *context)
{
    struct function_search search = {prefix, visit, context};
    each_symbol(image->elf, SHT_DYNSYM, visit_if_function, &search);
    each_symbol(image->elf, SHT_SYMTAB, visit_if_function, &search);
}

static bool find_text_in(const struct elf_file *elf, uint64_t file_offset, uint64_t len,
                         const char *prefix, char *out, size_t size)
{
    size_t prefix_len = strlen(prefix);
    AUTO_FREE char *chunk = malloc(TEXT_CHUNK + prefix_len);
    for (uint64_t at = 0; chunk && at < len; at += TEXT_CHUNK) {
        size_t chunk_len = MIN(len - at, TEXT_CHUNK + prefix_len);
        if (!elf_read(elf, file_offset + at, chunk, chunk_len))
            return false;
        const char *found = memmem(chunk, chunk_len, prefix, prefix_len);
        if (!found)
            continue;
        at += (size_t)(found - chunk) + prefix_len;
        memset(out, 0, size);
        return elf_read(elf, file_offset + at, out, MIN(size - 1, len - at));
    }
    return false;
}

bool image_find_text(const struct image *image, const char *prefix, char *out, size_t size)
{
    const struct elf_file *elf = image->elf;
    const Elf64_Shdr *data = elf_find_section(elf, ".rodata");
    if (data)
        return find_text_in(elf, data->sh_offset, MIN(data->sh_size, MAX_TEXT_SEARCH), prefix, out,
                            size);
    uint64_t budget = MAX_TEXT_SEARCH;
    elf_each_segment (segment, elf) {
        if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W))
            continue;
        uint64_t len = MIN(segment->p_filesz, budget);
        if (find_text_in(elf, segment->p_offset, len, prefix, out, size))
            return true;
        budget -= len;
    }
    return false;
}
