#include "symbol/kernel_symbols.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/reader.h"
#include "base/sorted.h"

enum {
    BLOCK_SYMBOLS = 32,
    MAX_FUNCTION = 64 << 10, // sizes are not listed, and unlisted code can follow a module's last
    MAX_HIDDEN_LINES = 2000, // a few symbols are at zero even when addresses are shown
};

struct listed {
    uint64_t start;
    const char *name; // "" where the code before it ends
};

// The kernel lists its own symbols in order, so they are packed as they come. Others wait.
struct loader {
    struct kernel_symbols *table;
    uint64_t last_start;
    char last_name[KERNEL_NAME_SIZE];
    VEC(struct listed) unsorted;
    struct arena names;
};

static void loader_deinit(struct loader *loader)
{
    vec_deinit(&loader->unsorted);
    arena_deinit(&loader->names);
}

static void close_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}

// Writes the step in the address, how much of the last name is kept, and the rest of the name.
static bool pack(struct loader *loader, struct listed symbol)
{
    struct kernel_symbols *table = loader->table;
    uint64_t step = symbol.start - loader->last_start;
    if (!step) // an alias; the kernel lists the best name first
        return true;
    if (!table->blocks.len || step > MAX_FUNCTION ||
        table->blocks.items[table->blocks.len - 1].count == BLOCK_SYMBOLS) {
        if (!vec_push(&table->blocks,
                      (struct kernel_block){symbol.start, (uint32_t)table->packed.len}))
            return false;
        step = 0;
        loader->last_name[0] = '\0';
    }
    size_t kept = 0, len = strlen(symbol.name);
    while (kept < len && symbol.name[kept] == loader->last_name[kept])
        kept++;
    buf_uleb(&table->packed, step);
    buf_uleb(&table->packed, kept);
    buf_append(&table->packed, symbol.name + kept, len - kept + 1);
    table->blocks.items[table->blocks.len - 1].count++;
    loader->last_start = symbol.start;
    memcpy(loader->last_name, symbol.name, len + 1);
    return !table->packed.failed;
}

// `rest` is " TYPE NAME", and perhaps "\t[MODULE]".
static bool add_line(struct loader *loader, uint64_t start, char *rest)
{
    if (strnlen(rest, 4) < 4 || !strchr("tTwW", rest[1]))
        return true;
    struct kernel_symbols *table = loader->table;
    char *name = rest + 3;
    size_t len = strcspn(name, "\t\n");
    bool in_module = name[len] == '\t';
    name[MIN(len, KERNEL_NAME_SIZE - 1)] = '\0';
    if (!strcmp(name, "_text") || !strcmp(name, "_stext")) {
        table->text_start = table->text_start ? table->text_start : start;
        return true;
    }
    if (!strncmp(name, "__pfx_", 6)) // the padding before a function, which never runs
        return true;
    if (!strcmp(name, "_etext") && table->text_start)
        table->text_size = start - table->text_start;
    if (!strcmp(name, "_etext") || !strcmp(name, "_einittext"))
        *name = '\0';
    if (!in_module)
        return pack(loader, (struct listed){start, name});
    const char *copy = arena_strdup(&loader->names, name);
    return copy && vec_push(&loader->unsorted, (struct listed){start, copy});
}

static int compare_listed(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : strcmp(b->name, a->name);
}

static int compare_blocks(const void *left, const void *right)
{
    return COMPARE(((const struct kernel_block *)left)->start,
                   ((const struct kernel_block *)right)->start);
}

struct pyro_error *kernel_symbols_load(struct kernel_symbols *table, const char *path)
{
    kernel_symbols_deinit(table);
    AUTO(close_stream) FILE *stream = fopen(path, "re");
    if (!stream)
        return error_errno(errno, "opening %s", path);
    AUTO(loader_deinit) struct loader loader = {.table = table};
    char line[2 * KERNEL_NAME_SIZE], *rest;
    bool ok = true;
    for (size_t hidden = 0; ok && hidden < MAX_HIDDEN_LINES && fgets(line, sizeof line, stream);) {
        uint64_t start = strtoull(line, &rest, 16);
        hidden += !start;
        ok = !start || add_line(&loader, start, rest);
    }
    vec_sort(&loader.unsorted, compare_listed);
    vec_each (symbol, &loader.unsorted)
        ok = ok && pack(&loader, *symbol);
    vec_sort(&table->blocks, compare_blocks);
    if (!ok)
        kernel_symbols_deinit(table);
    return ok ? NULL : error_no_memory();
}

void kernel_symbols_deinit(struct kernel_symbols *table)
{
    vec_deinit(&table->blocks);
    buf_deinit(&table->packed);
    table->text_start = table->text_size = 0;
}

bool kernel_symbols_find(const struct kernel_symbols *table, uint64_t runtime_addr,
                         char name[KERNEL_NAME_SIZE])
{
    size_t count = count_starting_by(&table->blocks, runtime_addr);
    if (!count)
        return false;
    const struct kernel_block *block = &table->blocks.items[count - 1];
    struct reader packed = reader_of(table->packed.data, table->packed.len);
    reader_seek(&packed, block->offset);
    uint64_t into = runtime_addr - block->start;
    *name = '\0';
    for (uint64_t i = 0, step; i < block->count && (step = read_uleb(&packed)) <= into; i++) {
        into -= step;
        size_t kept = read_uleb(&packed);
        const char *rest = read_cstr(&packed);
        memcpy(name + kept, rest, strlen(rest) + 1);
    }
    return *name && into < MAX_FUNCTION;
}
