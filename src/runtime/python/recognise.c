// Tells CPython and its version from a file.
#include <stdio.h>
#include <string.h>

#include "runtime/loop_parts.h"
#include "runtime/python/rows.h"

#define LOOP "_PyEval_EvalFrameDefault"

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

static struct pyro_error *unsupported(const struct engine *engine, const char *why)
{
    return error_new(PYRO_ERROR_UNSUPPORTED,
                     "Python %s is not supported (%s), so its functions cannot be shown",
                     engine->version, why);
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

    struct python_published table = {0};
    if (!elf_read_vaddr(image->elf, symbols[RUNTIME].elf_vaddr, &table, sizeof table) ||
        memcmp(table.cookie, "xdebugpy", sizeof table.cookie) != 0)
        table = (struct python_published){0};
    size_t len = strlen(engine->version);
    if (table.is_free_threaded)
        snprintf(engine->version + len, sizeof engine->version - len, " free-threaded");

    const struct python_row *row =
        version.major == 3 ? python_find_row(version.minor, table.is_free_threaded) : NULL;
    if (!row) {
        char versions[64];
        python_list_versions(versions, sizeof versions);
        return unsupported(engine, versions);
    }
    if (symbols[DEBUG_ONLY].elf_vaddr || symbols[TRACE_REFS_ONLY].elf_vaddr)
        return unsupported(engine, "it is a debug build");
    if (!symbols[RUNTIME].elf_vaddr)
        return unsupported(engine, "its file has no symbol _PyRuntime");

    struct python_engine *python = arena_array(&engine->memory, struct python_engine, 1);
    if (!python)
        return error_no_memory();
    if (!python_settle_layout(row, &table, python))
        return unsupported(engine, "the offsets that it publishes make no sense");
    python->runtime_vaddr = symbols[RUNTIME].elf_vaddr;
    python->code_type_vaddr = symbols[CODE_TYPE].elf_vaddr;
    engine->own = python;
    return engine_add_loop(engine, image, LOOP);
}
