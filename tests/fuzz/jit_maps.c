// Perf maps and jitdump, as each runtime's. The first byte chooses the runtime.
#include "runtime/jit/map_formats.h"

enum {
    BYTE_LIMIT = 1 << 20
};

static void parse_all(uint64_t (*parse)(struct map_parser *, const uint8_t *, size_t),
                      enum jit_runtime runtime, const uint8_t *data, size_t len)
{
    AUTO(code_table_deinit) struct code_table table = {BYTE_LIMIT};
    AUTO(map_parser_deinit) struct map_parser parser = {&table, runtime, .now_ms = INT32_MAX};
    for (uint64_t at = 0, moved = 1; at < len && moved && !parser.is_broken; at += moved)
        moved = parse(&parser, data + at, MIN(len - at, MAP_CHUNK_SIZE));
    if (code_table_bytes(&table) > BYTE_LIMIT)
        abort();
    vec_each (entry, &table.entries)
        if (!*code_table_frame(&table, entry).name)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    if (!len)
        return 0;
    enum jit_runtime runtime = data[0] % (JIT_JVM + 1);
    parse_all(perf_map_parse, runtime, data + 1, len - 1);
    parse_all(jitdump_parse, runtime, data + 1, len - 1);
    return 0;
}
