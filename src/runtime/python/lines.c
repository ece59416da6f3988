#include "runtime/python/lines.h"

enum {
    CODE_UNIT = 2,
    NO_LINE_STEP = -128, // in 3.10
};

/** The kinds of entry from 3.11. Those below ONE_LINE stay on the line. */
enum {
    KIND_ONE_LINE = 10,
    KIND_NO_COLUMNS = 13,
    KIND_LONG = 14,
};

struct line_start {
    uint32_t position, line;
};

struct python_lines {
    size_t count;
    struct line_start starts[];
};

/** The line changes by `step`, and then lasts for `len` bytes, or the other way round in 3.9. */
struct entry {
    uint32_t len;
    int32_t step;
};

static int32_t read_signed_varint(struct reader *table)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 6) {
        uint8_t byte = read_u8(table);
        value |= (uint32_t)(byte & 63) << shift;
        if (!(byte & 64))
            break;
    }
    return value & 1 ? -(int32_t)(value >> 1) : (int32_t)(value >> 1);
}

static struct entry read_location(struct reader *table)
{
    uint8_t first = read_u8(table);
    int kind = first >> 3 & 15;
    struct entry entry = {.len = ((first & 7U) + 1) * CODE_UNIT};
    if (kind == KIND_NO_COLUMNS || kind == KIND_LONG)
        entry.step = read_signed_varint(table);
    else if (kind >= KIND_ONE_LINE && kind < KIND_NO_COLUMNS)
        entry.step = kind - KIND_ONE_LINE;
    // What is left is columns. Only the first byte of an entry has its top bit set.
    while (reader_left(table) && table->data[table->pos] < 128)
        read_u8(table);
    return entry;
}

static struct entry read_entry(struct reader *table, unsigned minor)
{
    if (minor >= 11)
        return read_location(table);
    uint32_t len = read_u8(table);
    int32_t step = (int32_t)(read_u8(table) ^ 128) - 128;
    return (struct entry){len, minor == 10 && step == NO_LINE_STEP ? 0 : step};
}

/** Returns how many times the line changes, and writes the changes unless `out` is NULL. */
static size_t decode(struct reader table, unsigned minor, uint32_t line, struct line_start *out)
{
    size_t count = 0;
    for (uint32_t position = 0; reader_left(&table);) {
        struct entry entry = read_entry(&table, minor);
        if (table.failed)
            break;
        line += (uint32_t)entry.step;
        if (entry.step && out)
            out[count] = (struct line_start){minor == 9 ? position + entry.len : position, line};
        count += entry.step != 0;
        position += entry.len;
    }
    return count;
}

const struct python_lines *python_lines_decode(struct reader table, unsigned minor,
                                               uint32_t first_line, struct arena *arena)
{
    size_t count = 1 + decode(table, minor, first_line, NULL);
    struct python_lines *lines = arena_alloc(arena, sizeof *lines + count * sizeof *lines->starts);
    if (!lines)
        return NULL;
    lines->count = count;
    lines->starts[0] = (struct line_start){0, first_line};
    decode(table, minor, first_line, lines->starts + 1);
    return lines;
}

uint32_t python_lines_find(const struct python_lines *lines, uint64_t position)
{
    size_t low = 0, high = lines->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (lines->starts[middle].position <= position)
            low = middle;
        else
            high = middle;
    }
    uint32_t line = lines->starts[low].line;
    return line && line <= INT32_MAX ? line : lines->starts[0].line;
}
