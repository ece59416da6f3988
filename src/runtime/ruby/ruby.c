// Ruby's reference implementation, as the `ruby` program or as libruby.
#include <stdio.h>
#include <string.h>

#include "runtime/ruby/loop.h"
#include "runtime/ruby/names.h"
#include "runtime/ruby/objects.h"
#include "runtime/ruby/threads.h"
#include "runtime/ruby/validate.h"

enum {
    MAX_DATA_SIZE = 8 << 20
};

// A program that links libruby can have a copy of its variables, but not of a function.
static bool read_version(const struct image *image, struct engine *engine, unsigned numbers[3])
{
    struct image_symbol version, function;
    char text[16] = "";
    if (!image_find_export(image, "ruby_version", &version) ||
        !image_find_export(image, "ruby_vm_at_exit", &function) ||
        !elf_read_vaddr(image->elf, version.elf_vaddr, text, MIN(version.size, sizeof text - 1)))
        return false;
    char *at = text;
    for (int i = 0; i < 3; i++) {
        numbers[i] = (unsigned)strtoul(at, &at, 10);
        if (*at++ != (i < 2 ? '.' : '\0'))
            return false;
    }
    snprintf(engine->version, sizeof engine->version, "%s", text);
    return true;
}

// The segment of the variables. If it is huge, Ruby is a small part of some program.
static struct code_range data_around(const struct elf_file *elf, uint64_t elf_vaddr)
{
    elf_each_segment (segment, elf) {
        uint64_t offset = elf_vaddr - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || offset >= segment->p_memsz)
            continue;
        uint64_t below = MIN(offset, (uint64_t)MAX_DATA_SIZE) / 8 * 8;
        uint64_t above = MIN(segment->p_memsz - offset, (uint64_t)MAX_DATA_SIZE);
        return (struct code_range){elf_vaddr - below, elf_vaddr + above};
    }
    return (struct code_range){0};
}

static struct pyro_error *recognise(const struct image *image, struct engine *engine)
{
    unsigned version[3];
    if (!read_version(image, engine, version))
        return NULL;
    const struct ruby_layout *layout = ruby_layout_find(version[0], version[1], version[2]);
    if (!layout) {
        const struct ruby_layout *oldest = ruby_layout_oldest(), *newest = ruby_layout_newest();
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "Ruby %s is not supported (%u.%u to %u.%u are), so its methods cannot be "
                         "shown",
                         engine->version, oldest->major, oldest->minor, newest->major,
                         newest->minor);
    }

    struct image_symbol symbols[] = {{.name = "rb_block_param_proxy"},
                                     {.name = "ruby_current_vm_ptr"},
                                     {.name = "ruby_global_symbols"}};
    image_find_symbols(image, symbols, ARRAY_LEN(symbols));
    if (!symbols[0].elf_vaddr)
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "Ruby %s in %s does not export %s, so its methods cannot be shown",
                         engine->version, image->path, symbols[0].name);
    struct ruby_engine *own = engine->own = arena_array(&engine->memory, struct ruby_engine, 1);
    if (!own)
        return error_no_memory();
    *own = (struct ruby_engine){.layout = layout,
                                .data = data_around(image->elf, symbols[0].elf_vaddr),
                                .started = symbols[0].elf_vaddr,
                                .vm_pointer = symbols[1].elf_vaddr,
                                .symbols = symbols[2].elf_vaddr};
    return ruby_add_loop(engine, image);
}

const struct language ruby_language = {
    .id = LANGUAGE_RUBY,
    .name = "Ruby",
    .spy = "rbspy",
    .recognise = recognise,
    .plan = ruby_make_plan,
    .validate = ruby_validate,
    .list_threads = ruby_list_threads,
    .describe = ruby_describe,
    .find_line = ruby_find_line,
    .is_plumbing = ruby_is_plumbing,
};
