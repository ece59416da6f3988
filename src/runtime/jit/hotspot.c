#include "runtime/jit/hotspot.h"

#include <stdio.h>
#include <string.h>

#include "base/procfs.h"
#include "runtime/image.h"

enum {
    MAX_ROWS = 4096,
    MAX_ROW_SIZE = 128,
    MAX_WORD = 48,
    MAX_INTERPRETER_SIZE = 16 << 20
};

// A type with no field stands for its size.
static const struct wanted {
    const char *type, *field;
} wanted[HOTSPOT_FACT_COUNT] = {
    [HOTSPOT_FLAGS] = {"JVMFlag", "flags"},
    [HOTSPOT_FLAG_COUNT] = {"JVMFlag", "numFlags"},
    [HOTSPOT_FLAG_NAME] = {"JVMFlag", "_name"},
    [HOTSPOT_FLAG_VALUE] = {"JVMFlag", "_addr"},
    [HOTSPOT_INTERPRETER] = {"AbstractInterpreter", "_code"},
    [HOTSPOT_QUEUE_START] = {"StubQueue", "_stub_buffer"},
    [HOTSPOT_QUEUE_SIZE] = {"StubQueue", "_buffer_limit"},
    [HOTSPOT_METHOD_CONSTANT_PART] = {"Method", "_constMethod"},
    [HOTSPOT_METHOD_POOL] = {"ConstMethod", "_constants"},
    [HOTSPOT_METHOD_NAME_INDEX] = {"ConstMethod", "_name_index"},
    [HOTSPOT_POOL_CLASS] = {"ConstantPool", "_pool_holder"},
    [HOTSPOT_CLASS_POOL] = {"InstanceKlass", "_constants"},
    [HOTSPOT_CLASS_NAME] = {"Klass", "_name"},
    [HOTSPOT_SYMBOL_LENGTH] = {"Symbol", "_length"},
    [HOTSPOT_SYMBOL_TEXT] = {"Symbol", "_body"},
    [HOTSPOT_FLAG_SIZE] = {"JVMFlag", ""},
    [HOTSPOT_POOL_SIZE] = {"ConstantPool", ""},
};

// Gives 0 on failure.
static uint64_t number_at(const struct jit_target *target, uint64_t runtime_addr, size_t size)
{
    uint64_t number = 0;
    return jit_target_read(target, runtime_addr, &number, size) == size ? number : 0;
}

static uint64_t word_at(const struct jit_target *target, uint64_t runtime_addr)
{
    return number_at(target, runtime_addr, sizeof(uint64_t));
}

struct text {
    char bytes[MAX_WORD];
};

static struct text text_at(const struct jit_target *target, uint64_t runtime_addr)
{
    struct text text = {0};
    jit_target_read(target, runtime_addr, text.bytes, sizeof text.bytes - 1);
    return text;
}

struct loader {
    const struct jit_target *target;
    struct image image;
    uint64_t bias;
    struct hotspot *vm;
    uint32_t found; // a bit for each fact
};

// Returns the value of the variable gHotSpotVM<table><name>.
static uint64_t exported(const struct loader *loader, const char *table, const char *name)
{
    char full_name[64];
    snprintf(full_name, sizeof full_name, "gHotSpotVM%s%s", table, name);
    struct image_symbol symbol;
    return image_find_export(&loader->image, full_name, &symbol)
               ? word_at(loader->target, loader->bias + symbol.elf_vaddr)
               : 0;
}

static uint64_t cell(const uint8_t row[static MAX_ROW_SIZE], uint64_t column)
{
    uint64_t word;
    memcpy(&word, row + MIN(column, MAX_ROW_SIZE - sizeof word), sizeof word);
    return word;
}

// Goes through the table of fields, "Struct", or that of sizes, "Type".
static void read_table(struct loader *loader, const char *table, bool has_fields)
{
    uint64_t at = exported(loader, table, "s"), type_address = 0,
             stride = exported(loader, table, "EntryArrayStride"),
             type_column = exported(loader, table, "EntryTypeNameOffset"),
             field_column = exported(loader, table, "EntryFieldNameOffset"),
             address_column = exported(loader, table, "EntryAddressOffset"),
             value_column =
                 exported(loader, table, has_fields ? "EntryOffsetOffset" : "EntrySizeOffset");
    uint8_t row[MAX_ROW_SIZE] = {0};
    struct text type = {0};
    for (int count = 0; count < MAX_ROWS && stride <= sizeof row &&
                        jit_target_read(loader->target, at, row, stride) && cell(row, type_column);
         count++, at += stride) {
        if (type_address != cell(row, type_column))
            type = text_at(loader->target, type_address = cell(row, type_column));
        for (size_t fact = 0; fact < HOTSPOT_FACT_COUNT; fact++) {
            if (has_fields == !*wanted[fact].field || strcmp(type.bytes, wanted[fact].type) != 0 ||
                (has_fields && strcmp(text_at(loader->target, cell(row, field_column)).bytes,
                                      wanted[fact].field) != 0))
                continue;
            uint64_t address = has_fields ? cell(row, address_column) : 0;
            loader->vm->facts[fact] = address ?: cell(row, value_column);
            loader->found |= 1u << fact;
        }
    }
}

static bool read_facts(struct hotspot *vm, const struct jit_target *target,
                       const struct mapped_region *library)
{
    AUTO(elf_file_release) struct elf_file *elf = NULL;
    int fd = procfs_open_mapped(target->pid, library);
    if (fd >= 0)
        pyro_error_destroy(elf_file_open(fd, &elf));
    if (!elf)
        return false;
    struct loader loader = {target, {elf, library->path}, .vm = vm};
    elf_each_segment (segment, elf)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            loader.bias =
                library->start - library->file_offset - (segment->p_vaddr - segment->p_offset);
    read_table(&loader, "Struct", true);
    read_table(&loader, "Type", false);
    return loader.found == (1u << HOTSPOT_FACT_COUNT) - 1;
}

bool hotspot_load(struct hotspot *vm, const struct jit_target *target,
                  const struct mapped_region *library)
{
    if (!read_facts(vm, target, library))
        return false;
    // The interpreter is made once the flags are settled.
    uint64_t queue = word_at(target, vm->facts[HOTSPOT_INTERPRETER]);
    uint64_t size = number_at(target, queue + vm->facts[HOTSPOT_QUEUE_SIZE], sizeof(uint32_t));
    vm->interpreter_start = word_at(target, queue + vm->facts[HOTSPOT_QUEUE_START]);
    vm->interpreter_size = MIN(size, MAX_INTERPRETER_SIZE);
    vm->is_loaded = queue && size;
    return vm->is_loaded;
}

bool hotspot_flag(const struct hotspot *vm, const struct jit_target *target, const char *name,
                  bool *value)
{
    if (!vm->is_loaded)
        return false;
    const uint64_t *facts = vm->facts;
    uint64_t flag = word_at(target, facts[HOTSPOT_FLAGS]),
             count = word_at(target, facts[HOTSPOT_FLAG_COUNT]);
    for (count = MIN(count, MAX_ROWS); count; count--, flag += facts[HOTSPOT_FLAG_SIZE]) {
        uint8_t byte;
        struct text found = text_at(target, word_at(target, flag + facts[HOTSPOT_FLAG_NAME]));
        if (!strcmp(found.bytes, name) &&
            jit_target_read(target, word_at(target, flag + facts[HOTSPOT_FLAG_VALUE]), &byte, 1)) {
            *value = byte;
            return true;
        }
    }
    return false;
}

// Returns the length, which is 0 on failure.
static size_t copy_symbol(const struct hotspot *vm, const struct jit_target *target,
                          uint64_t symbol, char *out)
{
    size_t len = number_at(target, symbol + vm->facts[HOTSPOT_SYMBOL_LENGTH], sizeof(uint16_t));
    len = MIN(len, JIT_NAME_SIZE / 2 - 1);
    out[len] = '\0';
    return jit_target_read(target, symbol + vm->facts[HOTSPOT_SYMBOL_TEXT], out, len) == len ? len
                                                                                             : 0;
}

bool hotspot_name_method(const struct hotspot *vm, const struct jit_target *target, uint64_t method,
                         char name[static JIT_NAME_SIZE])
{
    const uint64_t *facts = vm->facts;
    uint64_t constant = word_at(target, method + facts[HOTSPOT_METHOD_CONSTANT_PART]);
    uint64_t pool = word_at(target, constant + facts[HOTSPOT_METHOD_POOL]);
    uint64_t class = word_at(target, pool + facts[HOTSPOT_POOL_CLASS]);
    // A word that only happened to lie in the frame does not lead to a class and back.
    if (!class || word_at(target, class + facts[HOTSPOT_CLASS_POOL]) != pool)
        return false;
    size_t len = copy_symbol(vm, target, word_at(target, class + facts[HOTSPOT_CLASS_NAME]), name);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    name[len] = '.';
    uint64_t index =
        number_at(target, constant + facts[HOTSPOT_METHOD_NAME_INDEX], sizeof(uint16_t));
    uint64_t symbol = word_at(target, pool + facts[HOTSPOT_POOL_SIZE] + index * sizeof symbol);
    if (!len || !copy_symbol(vm, target, symbol, name + len + 1))
        return false;
    jit_clean_java_method(name);
    return true;
}
