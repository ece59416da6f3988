// Tells CPython and its version from a file, and settles the layout.
#include <stdio.h>
#include <string.h>

#include "runtime/loop_parts.h"
#include "runtime/python/python.h"

#define LOOP "_PyEval_EvalFrameDefault"

static const struct python_row rows[] = {
#include "runtime/python/layouts.inc"
};

enum {
    MAX_PUBLISHED_WORDS = 256,
    MAX_OFFSET = 1 << 20,
};

enum symbol_index {
    RUNTIME,
    VERSION,
    CODE_TYPE,
    DEBUG_ONLY,
    TRACE_REFS_ONLY,
    SYMBOL_COUNT
};

struct version {
    unsigned major, minor;
};

/** The start of _PyRuntime from 3.13. */
struct published {
    char cookie[8];
    uint64_t version, is_free_threaded;
    uint64_t rest[MAX_PUBLISHED_WORDS - 3];
};

static bool holds_python(const struct image *image)
{
    // A program that embeds a static interpreter may export nothing, but has this section.
    struct image_symbol symbol;
    return image_find_export(image, "PyEval_EvalFrameEx", &symbol) ||
           elf_find_section(image->elf, ".PyRuntime");
}

/** Before 3.11 no symbol has the version, but each release added functions. */
static struct version old_version(const struct image *image)
{
    static const struct {
        const char *function;
        struct version version;
    } firsts[] = {
        {"PyIter_Send", {3, 10}},
        {"PyInterpreterState_Get", {3, 9}},
        {"PyConfig_Clear", {3, 8}},
        {"PyContext_New", {3, 7}},
        {LOOP, {3, 6}},
        {"PyCapsule_Import", {2, 7}},
    };
    struct image_symbol symbols[ARRAY_LEN(firsts)];
    for (size_t index = 0; index < ARRAY_LEN(firsts); index++)
        symbols[index] = (struct image_symbol){.name = firsts[index].function};
    image_find_symbols(image, symbols, ARRAY_LEN(symbols));
    for (size_t index = 0; index < ARRAY_LEN(firsts); index++)
        if (symbols[index].elf_vaddr)
            return firsts[index].version;
    return (struct version){0};
}

static struct version read_version(const struct image *image, const struct image_symbol *symbol,
                                   struct engine *engine)
{
    uint32_t hex;
    if (symbol->elf_vaddr && elf_read_vaddr(image->elf, symbol->elf_vaddr, &hex, sizeof hex)) {
        struct version version = {hex >> 24, hex >> 16 & 0xff};
        snprintf(engine->version, sizeof engine->version, "%u.%u.%u", version.major, version.minor,
                 hex >> 8 & 0xff);
        return version;
    }
    struct version version = old_version(image);
    char prefix[16], patch[4];
    int len = snprintf(prefix, sizeof prefix, "%u.%u.", version.major, version.minor);
    if (!image_find_text(image, prefix, patch, sizeof patch) || !*patch ||
        patch[strspn(patch, "0123456789")])
        prefix[len - 1] = *patch = '\0';
    snprintf(engine->version, sizeof engine->version, "%s%s", version.major ? prefix : "unknown",
             version.major ? patch : "");
    return version;
}

static const struct python_row *find_row(struct version version, bool is_free_threaded)
{
    for (size_t index = 0; version.major == 3 && index < ARRAY_LEN(rows); index++)
        if (rows[index].minor == version.minor && rows[index].is_free_threaded == is_free_threaded)
            return &rows[index];
    return NULL;
}

/** Takes each field that the row says is published from the table. */
static bool take_published(const struct python_row *row, const struct published *table,
                           struct python_layout *layout)
{
    uint32_t places[sizeof *layout / sizeof(uint32_t)], fields[ARRAY_LEN(places)];
    memcpy(places, &row->published, sizeof places);
    memcpy(fields, &row->layout, sizeof fields);
    for (size_t index = 0; index < ARRAY_LEN(places); index++) {
        uint64_t offset;
        if (!places[index])
            continue;
        memcpy(&offset, (const char *)table + places[index], sizeof offset);
        if (offset > MAX_OFFSET)
            return false;
        fields[index] = (uint32_t)offset;
    }
    memcpy(layout, fields, sizeof fields);
    return true;
}

/** Gives the whole words that hold some fields. An absent field is 0, and is left out. */
static uint32_t span(const uint32_t *fields, size_t count, uint32_t *start)
{
    uint32_t last = *start;
    for (size_t index = 0; index < count; index++) {
        *start = fields[index] ? MIN(*start, fields[index]) : *start;
        last = MAX(last, fields[index]);
    }
    *start &= ~7U;
    return (last & ~7U) + 8 - *start;
}

static bool make_plan(struct python_engine *python)
{
    const struct python_stack_layout *at = &python->layout.stack;
    const uint32_t frame[] = {at->frame.previous,   at->frame.index,    at->frame.globals,
                              at->frame.generator,  at->frame.state,    at->frame.instruction,
                              at->frame.copy_index, at->frame.is_entry, at->frame.owner};
    const uint32_t code[] = {at->code.file,  at->code.name,    at->code.qualified_name,
                             at->code.lines, at->code.version, at->code.flags};
    struct python_plan *plan = &python->plan;
    *plan = (struct python_plan){
        .at = *at, .frame_start = at->frame.code, .code_start = at->code.first_line};
    plan->kept_name = at->code.qualified_name ? at->code.qualified_name : at->code.name;
    plan->ascii_data = python->layout.string.ascii_data;
    plan->frame_len = span(frame, ARRAY_LEN(frame), &plan->frame_start);
    return plan->frame_len < PYTHON_PIECE_WORDS * sizeof(uint64_t) &&
           span(code, ARRAY_LEN(code), &plan->code_start) <= PYTHON_CODE_PIECE_LEN;
}

static struct pyro_error *unsupported(const struct engine *engine, const char *why)
{
    return error_new(PYRO_ERROR_UNSUPPORTED,
                     "Python %s is not supported (%s), so its functions cannot be shown",
                     engine->version, why);
}

static struct pyro_error *no_row(const struct engine *engine)
{
    unsigned newest_free_threaded = 0;
    for (size_t index = 0; index < ARRAY_LEN(rows); index++)
        if (rows[index].is_free_threaded)
            newest_free_threaded = rows[index].minor;
    char why[96];
    snprintf(why, sizeof why, "3.%u to 3.%u are, and free-threaded builds up to 3.%u",
             rows[0].minor, rows[ARRAY_LEN(rows) - 1].minor, newest_free_threaded);
    return unsupported(engine, why);
}

struct pyro_error *python_recognise(const struct image *image, struct engine *engine)
{
    if (!holds_python(image))
        return NULL;
    struct image_symbol symbols[SYMBOL_COUNT] = {
        [RUNTIME] = {"_PyRuntime"},
        [VERSION] = {"Py_Version"},
        [CODE_TYPE] = {"PyCode_Type"},
        [DEBUG_ONLY] = {"_Py_NegativeRefcount"},
        [TRACE_REFS_ONLY] = {"_Py_PrintReferences"},
    };
    image_find_symbols(image, symbols, SYMBOL_COUNT);
    struct version version = read_version(image, &symbols[VERSION], engine);
    if (!version.major)
        return unsupported(engine, "its file has no symbols");

    struct published table = {0};
    bool is_published =
        elf_read_vaddr(image->elf, symbols[RUNTIME].elf_vaddr, &table, sizeof table) &&
        !memcmp(table.cookie, "xdebugpy", sizeof table.cookie);
    bool is_free_threaded = is_published && table.is_free_threaded;
    size_t len = strlen(engine->version);
    if (is_free_threaded)
        snprintf(engine->version + len, sizeof engine->version - len, " free-threaded");

    const struct python_row *row = find_row(version, is_free_threaded);
    if (!row)
        return no_row(engine);
    if (symbols[DEBUG_ONLY].elf_vaddr || symbols[TRACE_REFS_ONLY].elf_vaddr)
        return unsupported(engine, "it is a debug build");
    if (!symbols[RUNTIME].elf_vaddr)
        return unsupported(engine, "its file has no symbol _PyRuntime");

    struct python_engine *python = arena_array(&engine->memory, struct python_engine, 1);
    if (!python)
        return error_no_memory();
    *python = (struct python_engine){.minor = version.minor,
                                     .is_free_threaded = is_free_threaded,
                                     .runtime_vaddr = symbols[RUNTIME].elf_vaddr,
                                     .code_type_vaddr = symbols[CODE_TYPE].elf_vaddr};
    if (is_published != (row->published.modules != 0) ||
        !take_published(row, &table, &python->layout) || !make_plan(python))
        return unsupported(engine, "the offsets that it publishes make no sense");
    engine->own = python;
    return engine_add_loop(engine, image, LOOP);
}
