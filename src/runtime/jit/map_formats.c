#include "runtime/jit/map_formats.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/reader.h"

// "START SIZE NAME", with the numbers in hex.
static void parse_line(struct map_parser *parser, const uint8_t *line, size_t len)
{
    char text[JIT_NAME_SIZE], *size_at, *name_at;
    len = MIN(len, sizeof text - 1);
    memcpy(text, line, len);
    text[len] = '\0';
    uint64_t start = strtoull(text, &size_at, 16), size = strtoull(size_at, &name_at, 16);
    if (*size_at != ' ' || *name_at != ' ')
        return;
    struct source_frame frame = jit_clean_name(parser->runtime, name_at + 1);
    code_table_add(parser->table, start, size, parser->since_ms, &frame);
}

uint64_t perf_map_parse(struct map_parser *parser, const uint8_t *data, size_t len)
{
    size_t done = 0;
    for (const uint8_t *end; done < len && (end = memchr(data + done, '\n', len - done));) {
        parse_line(parser, data + done, (size_t)(end - data) - done);
        done = (size_t)(end - data) + 1;
    }
    // V8 writes a regular expression whole, however long. Its rest then reads as a bad line.
    return !done && len >= MAP_CHUNK_SIZE ? len : done;
}

enum {
    JITDUMP_MAGIC = 0x4a695444,
    HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    FLAG_OWN_CLOCK = 1,
    V8_LINE_OFFSET = 64, // V8 adds the size of the ELF header that perf puts before the code
};
#define V8_PADDING 0xdeadbeef

enum record_type {
    RECORD_LOAD,
    RECORD_MOVE,
    RECORD_LINES
};

static uint64_t parse_header(struct map_parser *parser, struct reader r)
{
    uint32_t magic = read_u32le(&r);
    read_u32le(&r); // the version
    uint32_t size = read_u32le(&r);
    read_u32le(&r); // the machine
    parser->is_of_v8 = read_u32le(&r) == V8_PADDING;
    read_bytes(&r, 12); // the pid and the time
    parser->has_own_clock = read_u64le(&r) & FLAG_OWN_CLOCK;
    parser->has_header = !r.failed;
    parser->is_broken = !r.failed && (magic != JITDUMP_MAGIC || size < HEADER_SIZE);
    return r.failed ? 0 : size;
}

// Each line reaches to the next, or to the end of the code.
static void add_lines(struct map_parser *parser, uint64_t start, uint64_t size, int64_t since_ms,
                      struct source_frame frame)
{
    struct reader r = reader_of(parser->lines.data, parser->lines.len);
    uint64_t offset = parser->is_of_v8 ? V8_LINE_OFFSET : 0;
    if (read_u64le(&r) != start)
        return;
    const char *own_file = frame.file;
    for (uint64_t count = read_u64le(&r); count && !r.failed; count--) {
        uint64_t from = read_u64le(&r) - offset - start;
        frame.line = read_u32le(&r);
        read_u32le(&r); // the discriminator
        const char *file = read_cstr(&r);
        struct reader next = r;
        uint64_t to = count > 1 ? read_u64le(&next) - offset - start : size;
        // A line of another file is of an inlined function, whose name the format does not hold.
        bool is_own = !*own_file || strstr(file, own_file);
        if (!*own_file && strcmp(file, "\xff") != 0) // which means the same as before
            frame.file = strlen(file) < JIT_NAME_SIZE ? file : "";
        if (!r.failed && is_own && from < to && to <= size)
            code_table_add(parser->table, start + from, to - from, since_ms, &frame);
    }
}

static void parse_load(struct map_parser *parser, struct reader r, int64_t since_ms)
{
    read_bytes(&r, 16); // the process, the thread and the address once more
    uint64_t start = read_u64le(&r), size = read_u64le(&r);
    read_u64le(&r); // a serial number
    char text[JIT_NAME_SIZE];
    snprintf(text, sizeof text, "%s", read_cstr(&r));
    struct source_frame frame = jit_clean_name(parser->runtime, text);
    code_table_add(parser->table, start, size, since_ms, &frame);
    add_lines(parser, start, size, since_ms, frame);
    parser->lines.len = 0;
}

static void parse_move(struct map_parser *parser, struct reader r, int64_t since_ms)
{
    read_bytes(&r, 16);
    uint64_t from = read_u64le(&r), to = read_u64le(&r), size = read_u64le(&r);
    const struct code_entry *entry = code_table_find(parser->table, from, since_ms);
    if (!entry || r.failed)
        return;
    struct source_frame frame = code_table_frame(parser->table, entry);
    frame.line = frame.start_line;
    code_table_add(parser->table, to, size, since_ms, &frame);
}

uint64_t jitdump_parse(struct map_parser *parser, const uint8_t *data, size_t len)
{
    if (!parser->has_header)
        return parse_header(parser, reader_of(data, len));
    uint64_t done = 0;
    while (!parser->is_broken && done + RECORD_HEADER_SIZE <= len) {
        struct reader r = reader_of(data + done, len - done);
        uint32_t type = read_u32le(&r), size = read_u32le(&r);
        int64_t since_ms = (int64_t)(read_u64le(&r) / NS_PER_MS);
        parser->is_broken = size < RECORD_HEADER_SIZE;
        // Of a record that no chunk can hold, the start will do: the rest is machine code.
        if (parser->is_broken || (size > r.len && r.len < MAP_CHUNK_SIZE))
            break;
        r.len = MIN(r.len, size);
        if (parser->has_own_clock || since_ms > parser->now_ms)
            since_ms = parser->since_ms;
        if (type == RECORD_LOAD) {
            parse_load(parser, r, since_ms);
        } else if (type == RECORD_MOVE) {
            parse_move(parser, r, since_ms);
        } else if (type == RECORD_LINES) {
            parser->lines.len = 0;
            buf_append(&parser->lines, r.data + r.pos, reader_left(&r));
        }
        done += size;
    }
    return done;
}

void map_parser_deinit(struct map_parser *parser)
{
    buf_deinit(&parser->lines);
}
