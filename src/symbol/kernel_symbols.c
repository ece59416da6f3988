#include "symbol/kernel_symbols.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_FUNCTION = 64 << 10, // sizes are not listed, and unlisted code can follow a module's last
    MAX_HIDDEN_LINES = 2000, // a few symbols are at zero even when addresses are shown
};

static const uint32_t NO_NAME = UINT32_MAX;

static void close_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}

static bool add_symbol(struct kernel_symbols *table, uint64_t start, char type, const char *name)
{
    if (!strcmp(name, "_text") || (!strcmp(name, "_stext") && !table->text_start))
        table->text_start = start;
    if (!strcmp(name, "_etext"))
        table->text_end = start;
    // Half of all symbols can be the padding before a function, which never runs.
    if (!strchr("tTwW", type) || !strncmp(name, "__pfx_", 6) || !strcmp(name, "_text") ||
        !strcmp(name, "_stext"))
        return true;
    bool is_end = !strcmp(name, "_etext") || !strcmp(name, "_einittext");
    struct kernel_symbol symbol = {start, is_end ? NO_NAME : (uint32_t)table->names.len};
    buf_append(&table->names, name, strlen(name) + 1);
    return !table->names.failed && vec_push(&table->symbols, symbol);
}

// Of aliases, the kernel lists the best first. That one sorts last, where a search ends.
static int compare_symbols(const void *left, const void *right)
{
    const struct kernel_symbol *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->name, a->name);
}

struct pyro_error *kernel_symbols_load(struct kernel_symbols *table, const char *path)
{
    kernel_symbols_deinit(table);
    AUTO(close_stream) FILE *stream = fopen(path, "re");
    if (!stream)
        return error_errno(errno, "opening %s", path);
    // A line is "ADDRESS TYPE NAME", and perhaps "\t[MODULE]".
    char line[1024];
    for (size_t hidden = 0; hidden < MAX_HIDDEN_LINES && fgets(line, sizeof line, stream);) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        hidden += !start;
        if (!start || strnlen(rest, 4) < 4)
            continue;
        char *name = rest + 3;
        name[strcspn(name, "\t\n")] = '\0';
        if (!add_symbol(table, start, rest[1], name)) {
            kernel_symbols_deinit(table);
            return error_no_memory();
        }
    }
    vec_sort(&table->symbols, compare_symbols);
    return NULL;
}

void kernel_symbols_deinit(struct kernel_symbols *table)
{
    vec_deinit(&table->symbols);
    buf_deinit(&table->names);
    table->text_start = table->text_end = 0;
}

const char *kernel_symbols_find(const struct kernel_symbols *table, uint64_t runtime_addr)
{
    const struct kernel_symbol *last = NULL;
    for (size_t low = 0, high = table->symbols.len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].start <= runtime_addr) {
            last = &table->symbols.items[middle];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (!last || last->name == NO_NAME || runtime_addr - last->start >= MAX_FUNCTION)
        return NULL;
    return (const char *)table->names.data + last->name;
}
