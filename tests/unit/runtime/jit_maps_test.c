#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "runtime/jit/map_formats.h"
#include "support/test.h"

// Returns "NAME FILE:LINE", or only the name if there is no file.
static const char *frame_text(struct source_frame frame)
{
    static char text[256];
    snprintf(text, sizeof text, *frame.file ? "%s %s:%u" : "%s", frame.name, frame.file,
             (unsigned)frame.line);
    return text;
}

static const char *cleaned(enum jit_runtime runtime, const char *name)
{
    AUTO_FREE char *copy = strdup(name);
    return frame_text(jit_clean_name(runtime, copy));
}

static const char *code_at(const struct code_table *table, uint64_t address, int64_t time_ms)
{
    const struct code_entry *entry = code_table_find(table, address, time_ms);
    return entry ? frame_text(code_table_frame(table, entry)) : "";
}

TEST(a_name_is_the_same_in_every_tier_and_run)
{
    assert_string_equal(cleaned(JIT_DOTNET, "instance int64 [shop] Shop.Basket`1[System.__Canon]"
                                            "::Total(!0,int32)[OptimizedTier1]"),
                        "Shop.Basket.Total");
    assert_string_equal(cleaned(JIT_JVM, "void shop.Shop$Basket.pay(int)"), "shop.Shop$Basket.pay");
    assert_string_equal(cleaned(JIT_JVM, "void Shop$$Lambda$14/0x00007f12.run()"),
                        "Shop$$Lambda.run");
    assert_string_equal(cleaned(JIT_NODE, "JS:*pay /srv/shop.js:36:6"), "pay /srv/shop.js:36");
    assert_string_equal(cleaned(JIT_NODE, "JS:~get total file:///my shop/a.mjs:3:1"),
                        "get total /my shop/a.mjs:3");
    assert_string_equal(cleaned(JIT_NODE, "LazyCompile:~ node:fs:1:1"), "(anonymous) node:fs:1");
}

TEST(a_line_that_is_still_being_written_waits_and_a_bad_one_is_passed_over)
{
    AUTO(code_table_deinit) struct code_table table = {0};
    struct map_parser parser = {&table};
    const char *map = "1000 10 first\nnonsense\n2000 10 second\n3000 10 thi";
    assert_int_equal(perf_map_parse(&parser, (const uint8_t *)map, strlen(map)),
                     strrchr(map, '\n') + 1 - map);
    assert_string_equal(code_at(&table, 0x100f, 0), "first");
    assert_string_equal(code_at(&table, 0x1010, 0), "");
    assert_string_equal(code_at(&table, 0x2000, 0), "second");
    assert_string_equal(code_at(&table, 0x3000, 0), "");
}

static void put_record(struct buf *dump, uint32_t type, int64_t time_ms, const uint64_t *words,
                       size_t count, const char *name)
{
    buf_u32le(dump, type);
    buf_u32le(dump, (uint32_t)(16 + 8 * count + strlen(name) + 1));
    buf_u64le(dump, (uint64_t)(time_ms * NS_PER_MS));
    for (size_t i = 0; i < count; i++)
        buf_u64le(dump, words[i]);
    buf_append(dump, name, strlen(name) + 1);
}

TEST(code_that_has_moved_or_been_replaced_has_the_name_of_its_time)
{
    AUTO(code_table_deinit) struct code_table table = {0};
    AUTO(map_parser_deinit) struct map_parser parser = {&table, .now_ms = 100, .has_header = true};
    AUTO(buf_deinit) struct buf dump = {0};
    put_record(&dump, 0, 10, (uint64_t[]){0, 0, 0x1000, 16, 1}, 5, "moved");
    put_record(&dump, 1, 20, (uint64_t[]){0, 0, 0x1000, 0x2000, 16, 1}, 6, "");
    put_record(&dump, 0, 30, (uint64_t[]){0, 0, 0x1000, 16, 2}, 5, "newcomer");
    assert_int_equal(jitdump_parse(&parser, dump.data, dump.len), dump.len);
    assert_string_equal(code_at(&table, 0x1008, 15), "moved");
    assert_string_equal(code_at(&table, 0x2008, 25), "moved");
    assert_string_equal(code_at(&table, 0x1008, 35), "newcomer");
}

TEST(a_table_at_its_limit_forgets_the_oldest_code)
{
    AUTO(code_table_deinit) struct code_table table = {.byte_limit = 1 << 20};
    for (unsigned i = 1; i <= 100000; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%u", i);
        code_table_add(&table, 64 * (uint64_t)i, 64, i, &(struct source_frame){name, "", ""});
    }
    assert_in_range(code_table_bytes(&table), 1, table.byte_limit);
    assert_string_equal(code_at(&table, 64, INT64_MAX), "");
    assert_string_equal(code_at(&table, 6400000, INT64_MAX), "f100000");
}
