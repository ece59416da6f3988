#include "symbol/go_table.h"

#include <string.h>

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
    PCDATA_INLINE_INDEX = 2,
    FUNCDATA_INLINE_TREE = 3,
    LONGEST_ITEM = 1024, // a name, a record or a run
};

// A function's record. Its tables are offsets into the table's pc_values.
struct go_function {
    uint64_t start;
    uint32_t name, sp_table, file_table, line_table, inline_table, unit, start_line;
    uint8_t flags;
    uint64_t inline_tree_vaddr; // 0 when nothing was inlined
};

struct inlined_call {
    uint32_t name, start_line;
    uint32_t call_offset; // from the function's start, of an instruction on the calling line
};

// The instructions for which a table has one value.
struct run {
    int32_t value;
    uint64_t end;
};

bool go_header_parse(struct reader bytes, struct go_header *out)
{
    uint32_t magic = read_u32le(&bytes);
    if (magic != 0xfffffffa && magic != 0xfffffff0 && magic != 0xfffffff1)
        return false;
    out->layout = magic == 0xfffffffa ? GO_1_16 : magic == 0xfffffff0 ? GO_1_18 : GO_1_20;
    uint16_t padding = read_u16le(&bytes);
    out->pc_quantum = read_u8(&bytes);
    uint8_t pointer_size = read_u8(&bytes);
    out->function_count = read_u64le(&bytes);
    read_bytes(&bytes, out->layout == GO_1_16 ? 8 : 16); // the file count, and the text's address
    uint64_t *offsets[] = {&out->names, &out->units, &out->files, &out->pc_values, &out->functions};
    uint64_t previous = 1;
    for (size_t i = 0; i < ARRAY_LEN(offsets); i++) {
        *offsets[i] = read_u64le(&bytes);
        if (*offsets[i] < previous || *offsets[i] > UINT32_MAX)
            return false;
        previous = *offsets[i];
    }
    return !padding && pointer_size == 8 && (out->pc_quantum == 1 || out->pc_quantum == 4) &&
           out->function_count && out->function_count <= UINT32_MAX;
}

void go_table_deinit(struct go_table *table)
{
    file_part_deinit(&table->bytes);
    *table = (struct go_table){0};
}

static struct reader reader_at(const struct go_table *table, uint64_t part, uint64_t offset)
{
    struct reader r = reader_of(table->bytes.data, table->bytes.len);
    reader_seek(&r, part);
    read_bytes(&r, offset);
    pager_need(file_part_pager(&table->bytes), r.pos, LONGEST_ITEM);
    return r;
}

static const char *string_at(const struct go_table *table, uint64_t part, uint32_t offset)
{
    struct reader r = reader_at(table, part, offset);
    return read_cstr(&r);
}

// Go 1.18 halved addresses, by making them relative.
static size_t word_size(const struct go_table *table)
{
    return table->header.layout == GO_1_16 ? 8 : 4;
}

static uint64_t read_word(const struct go_table *table, struct reader *r)
{
    return word_size(table) == 8 ? read_u64le(r) : read_u32le(r);
}

// The index is sorted pairs of a function's start and its record's offset, and a last end.
static uint64_t index_word(const struct go_table *table, uint64_t at)
{
    struct reader r = reader_at(table, table->header.functions, at * word_size(table));
    return read_word(table, &r);
}

static uint64_t read_inline_tree_vaddr(const struct go_table *table, struct reader *funcdata)
{
    if (table->header.layout == GO_1_16)
        read_bytes(funcdata, -funcdata->pos % 8);
    read_bytes(funcdata, FUNCDATA_INLINE_TREE * word_size(table));
    uint64_t word = read_word(table, funcdata);
    return word == UINT32_MAX ? 0 : table->funcdata_vaddr + word;
}

static bool read_function(const struct go_table *table, uint64_t offset, struct go_function *out)
{
    struct reader r = reader_at(table, table->header.functions, offset);
    *out = (struct go_function){.start = table->text_vaddr + read_word(table, &r)};
    out->name = read_u32le(&r);
    read_bytes(&r, 8); // the arguments' size, and the offset of deferreturn
    out->sp_table = read_u32le(&r);
    out->file_table = read_u32le(&r);
    out->line_table = read_u32le(&r);
    uint64_t pcdata_count = read_u32le(&r);
    out->unit = read_u32le(&r);
    if (table->header.layout >= GO_1_20)
        out->start_line = read_u32le(&r);
    read_u8(&r); // the id of a special function
    out->flags = read_u8(&r);
    read_u8(&r); // padding
    uint8_t funcdata_count = read_u8(&r);
    struct reader pcdata = read_sub(&r, 4 * pcdata_count);
    read_bytes(&pcdata, 4 * PCDATA_INLINE_INDEX);
    out->inline_table = read_u32le(&pcdata);
    if (funcdata_count > FUNCDATA_INLINE_TREE)
        out->inline_tree_vaddr = read_inline_tree_vaddr(table, &r);
    return !r.failed;
}

// A table is runs of a zig-zag step in the value, and a length in instructions. -1 means none.
static struct run run_at(const struct go_table *table, const struct go_function *function,
                         uint32_t value_table, uint64_t elf_vaddr)
{
    const struct run none = {-1, UINT64_MAX};
    if (!value_table)
        return none;
    struct reader r = reader_at(table, table->header.pc_values, value_table);
    struct pager *pager = file_part_pager(&table->bytes);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function->start;;) {
        pager_need(pager, r.pos, LONGEST_ITEM);
        uint32_t step = (uint32_t)read_uleb(&r);
        if (r.failed || (!step && end != function->start))
            return none;
        value += (step >> 1) ^ -(step & 1);
        uint64_t len = read_uleb(&r);
        if (!len && !step)
            return none;
        end += len * table->header.pc_quantum;
        if (elf_vaddr < end)
            return (struct run){(int32_t)value, end};
    }
}

static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint32_t value_table, uint64_t elf_vaddr)
{
    return run_at(table, function, value_table, elf_vaddr).value;
}

// Returns how many of the index's addresses are at or below this one. The last is an end.
static uint64_t count_entries_by(const struct go_table *table, uint64_t elf_vaddr)
{
    uint64_t low = 0, high = table->header.function_count + 1;
    if (high == 1 || elf_vaddr < table->text_vaddr)
        return 0;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (index_word(table, 2 * middle) <= elf_vaddr - table->text_vaddr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Returns the sp delta, or -1: padding and C code can lie between functions, and they have none.
static int32_t find_function(const struct go_table *table, uint64_t elf_vaddr,
                             struct go_function *out)
{
    uint64_t count = count_entries_by(table, elf_vaddr);
    if (!count || count > table->header.function_count ||
        !read_function(table, index_word(table, 2 * count - 1), out))
        return -1;
    return value_at(table, out, out->sp_table, elf_vaddr);
}

// Go 1.16 does not record what 1.17, with the same layout, does.
static uint8_t flags_by_name(const char *name)
{
    static const struct {
        const char *name;
        uint8_t flags;
    } known[] = {
        {"runtime.goexit", FLAG_TOP_FRAME},    {"runtime.mstart", FLAG_TOP_FRAME},
        {"runtime.rt0_go", FLAG_TOP_FRAME},    {"runtime.asmcgocall", FLAG_WRITES_SP},
        {"runtime.clone", FLAG_WRITES_SP},     {"runtime.cgocallback", FLAG_WRITES_SP},
        {"runtime.gogo", FLAG_WRITES_SP},      {"runtime.mcall", FLAG_WRITES_SP},
        {"runtime.morestack", FLAG_WRITES_SP}, {"runtime.nanotime1", FLAG_WRITES_SP},
        {"runtime.walltime1", FLAG_WRITES_SP}, {"runtime.systemstack", FLAG_WRITES_SP},
    };
    for (size_t i = 0; i < ARRAY_LEN(known); i++)
        if (!strcmp(name, known[i].name))
            return known[i].flags;
    return 0;
}

bool go_table_find_frame(const struct go_table *table, uint64_t elf_vaddr, struct go_frame *out)
{
    struct go_function function;
    int32_t sp_delta = find_function(table, elf_vaddr, &function);
    if (sp_delta < 0)
        return false;
    const char *name = string_at(table, table->header.names, function.name);
    if (table->header.layout == GO_1_16)
        function.flags |= flags_by_name(name);
    *out = (struct go_frame){.name = name,
                             .start = function.start,
                             .sp_delta = sp_delta,
                             .is_top = function.flags & FLAG_TOP_FRAME,
                             .writes_sp = function.flags & FLAG_WRITES_SP};
    return true;
}

static const char *file_at(const struct go_table *table, const struct go_function *function,
                           uint64_t elf_vaddr)
{
    int32_t number = value_at(table, function, function->file_table, elf_vaddr);
    if (number < 0)
        return "";
    struct reader r =
        reader_at(table, table->header.units, 4 * ((uint64_t)function->unit + number));
    uint32_t offset = read_u32le(&r);
    return r.failed ? "" : string_at(table, table->header.files, offset);
}

static bool find_inlined_call(const struct go_table *table, const struct go_function *function,
                              uint64_t elf_vaddr, struct inlined_call *out)
{
    int32_t index = value_at(table, function, function->inline_table, elf_vaddr);
    if (index < 0 || !function->inline_tree_vaddr)
        return false;
    bool is_short = table->header.layout >= GO_1_20;
    uint32_t words[5];
    size_t size = is_short ? 16 : 20;
    if (!elf_read_vaddr(table->elf, function->inline_tree_vaddr + index * size, words, size))
        return false;
    *out = is_short ? (struct inlined_call){words[1], words[3], words[2]}
                    : (struct inlined_call){words[3], 0, words[4]};
    // A later Go may keep its trees elsewhere. What is read then seldom points at a name's start.
    struct reader before = reader_at(table, table->header.names, out->name - 1);
    return out->name < table->header.units - table->header.names && !read_u8(&before);
}

bool go_table_describe(const struct go_table *table, uint64_t elf_vaddr, struct source_frames *out)
{
    struct go_function function;
    if (find_function(table, elf_vaddr, &function) < 0)
        return false;
    // The walk goes outward, so fill from the end.
    struct source_frame *end = out->items + MAX_INLINE_DEPTH, *frame = end;
    for (bool inlined = true; inlined;) {
        struct inlined_call call = {0};
        inlined = --frame > out->items && find_inlined_call(table, &function, elf_vaddr, &call);
        int32_t line = value_at(table, &function, function.line_table, elf_vaddr);
        *frame = (struct source_frame){
            .name = string_at(table, table->header.names, inlined ? call.name : function.name),
            .system_name = "",
            .file = file_at(table, &function, elf_vaddr),
            .line = (uint32_t)MAX(line, 0),
            .start_line = inlined ? call.start_line : function.start_line};
        elf_vaddr = function.start + call.call_offset;
    }
    out->count = (size_t)(end - frame);
    memmove(out->items, frame, out->count * sizeof *frame);
    return true;
}

uint64_t go_table_next_change(const struct go_table *table, uint64_t elf_vaddr)
{
    uint64_t count = count_entries_by(table, elf_vaddr);
    if (!table->header.function_count || count > table->header.function_count)
        return UINT64_MAX;
    uint64_t change = table->text_vaddr + index_word(table, 2 * count);
    struct go_function function;
    if (find_function(table, elf_vaddr, &function) < 0)
        return change;
    const uint32_t tables[] = {function.sp_table, function.file_table, function.line_table,
                               function.inline_table};
    for (size_t i = 0; i < ARRAY_LEN(tables); i++) {
        uint64_t end = run_at(table, &function, tables[i], elf_vaddr).end;
        change = MIN(change, end);
    }
    return change;
}
