#include "runtime/loop_parts.h"

#include <string.h>

#include "unwind/cfi.h"
#include "unwind/instruction.h"
#include "unwind/rule.h"

enum {
    MAX_PARTS = 64,
    MAX_LOOP_SIZE = 4 << 20,
    MAX_CFI_SIZE = 64 << 20,
};

struct parts {
    struct engine *engine;
    size_t name_len;
    bool has_no_memory;
};

static void add_part(struct parts *parts, uint64_t start, uint64_t end)
{
    struct engine *engine = parts->engine;
    if (engine->loops.len < MAX_PARTS && !engine_is_loop(engine, start))
        parts->has_no_memory |= !vec_push(&engine->loops, (struct code_range){start, end});
}

static void add_named_part(void *context, const struct image_symbol *symbol)
{
    struct parts *parts = context;
    const char *suffix = symbol->name + parts->name_len;
    if (*suffix == '.' && (strstr(suffix, ".cold") || strstr(suffix, ".warm")))
        add_part(parts, symbol->elf_vaddr, symbol->elf_vaddr + symbol->size);
}

static struct cfi_section load_section(const struct elf_file *elf, const char *name)
{
    const Elf64_Shdr *section = elf_find_section(elf, name);
    if (!section || section->sh_size > MAX_CFI_SIZE)
        return (struct cfi_section){0};
    const uint8_t *data = elf_load(elf, section->sh_offset, section->sh_size);
    return (struct cfi_section){data, data ? section->sh_size : 0, section->sh_addr};
}

/** A tail call leads to where no frame is set up yet. A part of the jumper is inside its frame. */
static void add_target(struct parts *parts, const struct cfi_table *cfi, uint64_t target)
{
    struct unwind_rule rule;
    uint64_t start, end;
    if (!engine_is_loop(parts->engine, target) && cfi_find_rule(cfi, target, &rule) &&
        rule.kind == RULE_CFA && rule.cfa_reg != CFA_BY_EXPRESSION &&
        rule.cfa_offset > (int32_t)sizeof(uint64_t) && cfi_find_function(cfi, target, &start, &end))
        add_part(parts, start, end);
}

static void follow_jumps(struct parts *parts, const struct elf_file *elf,
                         const struct cfi_table *cfi, struct code_range loop)
{
    size_t size = loop.end - loop.start;
    AUTO_FREE uint8_t *code = size && size <= MAX_LOOP_SIZE ? malloc(size) : NULL;
    if (!code || !elf_read_vaddr(elf, loop.start, code, size))
        return;
    struct instruction instruction;
    for (size_t at = 0; at < size && instruction_decode(code + at, size - at, &instruction);
         at += instruction.len)
        if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH)
            add_target(parts, cfi, loop.start + at + (uint64_t)instruction.target);
}

struct pyro_error *engine_add_loop_at(struct engine *engine, const struct image *image,
                                      uint64_t elf_vaddr)
{
    struct parts parts = {.engine = engine};
    struct cfi_section frames = load_section(image->elf, ".eh_frame");
    struct cfi_section header = load_section(image->elf, ".eh_frame_hdr");
    struct cfi_table cfi;
    struct code_range loop;
    if (frames.len && cfi_table_init_indexed(&cfi, frames, header) &&
        cfi_find_function(&cfi, elf_vaddr, &loop.start, &loop.end) && loop.start == elf_vaddr) {
        add_part(&parts, loop.start, loop.end);
        follow_jumps(&parts, image->elf, &cfi, loop);
    }
    free((void *)frames.data);
    free((void *)header.data);
    return parts.has_no_memory ? error_no_memory() : NULL;
}

struct pyro_error *engine_add_loop(struct engine *engine, const struct image *image,
                                   const char *function)
{
    struct image_symbol loop = {.name = function};
    image_find_symbols(image, &loop, 1);
    if (!loop.size)
        return NULL;
    struct parts parts = {.engine = engine, .name_len = strlen(function)};
    add_part(&parts, loop.elf_vaddr, loop.elf_vaddr + loop.size);
    size_t count = engine->loops.len;
    image_each_function(image, function, add_named_part, &parts);
    if (parts.has_no_memory)
        return error_no_memory();
    return engine->loops.len == count ? engine_add_loop_at(engine, image, loop.elf_vaddr) : NULL;
}
