// The two formats in which runtimes tell profilers of their code: perf maps, and jitdump. Their
// content may be anything, and may end in the middle of a record that is still being written.
#pragma once

#include "base/buf.h"
#include "runtime/jit/code_table.h"
#include "runtime/jit/names.h"

/** A parser is given this many bytes at a time, unless the file ends sooner. */
enum {
    MAP_CHUNK_SIZE = 128 * 1024
};

/** Zero it for each file, then set the fields before the gap. */
struct map_parser {
    struct code_table *table;
    enum jit_runtime runtime;
    int64_t since_ms; // for code that comes with no time that we can use
    int64_t now_ms;

    bool is_broken; // nothing more of the file can be understood
    bool has_header, has_own_clock, is_of_v8;
    struct buf lines; // a record of lines, which comes before that of its code
};

/** These add whole records to the table, and return how far to move on. That may be past `len`. */
uint64_t perf_map_parse(struct map_parser *parser, const uint8_t *data, size_t len);
uint64_t jitdump_parse(struct map_parser *parser, const uint8_t *data, size_t len);

void map_parser_deinit(struct map_parser *parser);
