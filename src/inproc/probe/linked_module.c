#include "inproc/probe/linked_module.h"

#include <string.h>
#include <sys/auxv.h>

enum {
    VERSION_IS_HIDDEN = 0x8000
};

static void read_dynamic_section(struct linked_module *module, const Elf64_Dyn *entry)
{
    const Elf64_Dyn *soname = NULL;
    for (; entry->d_tag != DT_NULL; entry++) {
        // glibc relocates these in place, except in the vDSO. musl never does.
        uintptr_t value = entry->d_un.d_ptr;
        const void *pointer = (const void *)(value < module->bias ? value + module->bias : value);
        switch (entry->d_tag) {
        case DT_STRTAB:
            module->strings = pointer;
            break;
        case DT_SONAME:
            soname = entry;
            break;
        case DT_SYMTAB:
            module->symbols = pointer;
            break;
        case DT_VERSYM:
            module->versions = pointer;
            break;
        case DT_GNU_HASH:
            module->gnu_hash = pointer;
            break;
        case DT_HASH:
            module->sysv_hash = pointer;
            break;
        case DT_RELA:
            module->data_relocations.items = pointer;
            break;
        case DT_RELASZ:
            module->data_relocations.count = value / sizeof(Elf64_Rela);
            break;
        case DT_JMPREL:
            module->plt_relocations.items = pointer;
            break;
        case DT_PLTRELSZ:
            module->plt_relocations.count = value / sizeof(Elf64_Rela);
            break;
        default:
            break;
        }
    }
    if (soname && module->strings)
        module->soname = module->strings + soname->d_un.d_val;
}

struct linked_module linked_module_of(const struct dl_phdr_info *info)
{
    struct linked_module module = {.bias = info->dlpi_addr,
                                   .segments = info->dlpi_phdr,
                                   .segment_count = info->dlpi_phnum,
                                   .soname = ""};
    for (size_t i = 0; i < module.segment_count; i++)
        if (module.segments[i].p_type == PT_DYNAMIC)
            read_dynamic_section(&module, (const void *)(module.bias + module.segments[i].p_vaddr));
    return module;
}

const Elf64_Phdr *linked_module_segment(const struct linked_module *module, uint32_t type,
                                        uintptr_t runtime_addr)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (segment->p_type == type &&
            runtime_addr - module->bias - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static bool defines(const struct linked_module *module, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &module->symbols[index];
    return symbol->st_shndx != SHN_UNDEF &&
           !(module->versions && (module->versions[index] & VERSION_IS_HIDDEN)) &&
           strcmp(module->strings + symbol->st_name, name) == 0;
}

static uint32_t find_by_gnu_hash(const struct linked_module *module, const char *name)
{
    const uint32_t *table = module->gnu_hash;
    uint32_t bucket_count = table[0], first_hashed = table[1], bloom_words = table[2];
    const uint32_t *buckets = table + 4 + 2 * bloom_words, *chains = buckets + bucket_count;

    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i != STN_UNDEF; i++) {
        if (defines(module, i, name))
            return i;
        if (chains[i - first_hashed] & 1)
            break;
    }
    return STN_UNDEF;
}

// Modules with only the old table are rare enough to search from end to end.
static uint32_t find_by_scan(const struct linked_module *module, const char *name)
{
    uint32_t symbol_count = module->sysv_hash ? module->sysv_hash[1] : 0;
    for (uint32_t i = 1; i < symbol_count; i++)
        if (defines(module, i, name))
            return i;
    return STN_UNDEF;
}

void *linked_module_function(const struct linked_module *module, const char *name)
{
    if (!module->symbols || !module->strings)
        return NULL;
    uint32_t index = module->gnu_hash ? find_by_gnu_hash(module, name) : find_by_scan(module, name);
    if (index == STN_UNDEF)
        return NULL;
    const Elf64_Sym *symbol = &module->symbols[index];
    void *address = (void *)(module->bias + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
    return address;
}

struct search {
    const void *after; // NULL once its module has been passed
    const char *name;
    void *found;
};

static int search_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    struct linked_module module = linked_module_of(info);
    if (!search->after)
        search->found = linked_module_function(&module, search->name);
    else if (linked_module_segment(&module, PT_LOAD, (uintptr_t)search->after))
        search->after = NULL;
    return search->found != NULL;
}

void *linked_function_after(const void *after, const char *name)
{
    struct search search = {.after = after, .name = name};
    dl_iterate_phdr(search_module, &search);
    return search.found;
}
