#include <dirent.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "format/name_table_writer.h"
#include "store/internal.h"
#include "store/symbols.h"
#include "support/stores.h"
#include "support/test.h"

#define BUILD_ID "abcd"
#define UNNAMED "app+0x1000;app+0x1100 5\nmain;app+0x1100 2\nmain;app+0x1f00 1\n"
#define WITH_SYMBOLS "main;app+0x1f00 1\nmain;work 7\n"
#define WITH_DWARF "main;app+0x1f00 1\nmain;work;inlined 7\n"

enum {
    ELF_VADDR = 0x401000,
    FILE_OFFSET = 0x1000,
    RUNTIME_ADDR = 0x7f0000001000,
};

static void add_stack(struct pyro_profile *profile, uint32_t caller, uint32_t leaf, int64_t value)
{
    profile_add_sample(profile, profile_add_stack(profile, (uint32_t[]){leaf, caller}, 2), 0,
                       &value);
}

// Has frames without lines, as other profilers leave them, and one that is named as ours do it.
static void put_stripped(struct test_store *t)
{
    AUTO(profile_release) struct pyro_profile *p = NULL;
    assert_ok(profile_create(&p));
    profile_add_type(p, "samples", "count");
    struct mapping code = {RUNTIME_ADDR, RUNTIME_ADDR + 0x1000, FILE_OFFSET};
    code.file = profile_add_string(p, "/bin/app");
    code.build_id = profile_add_string(p, BUILD_ID);
    uint32_t mapping = profile_add_mapping(p, code),
             main = profile_add_named_location(p, "main", 4);
    struct source_frames ours = {1, {{"app+0x1100", "", ""}}};
    add_stack(p, profile_add_location(p, mapping, RUNTIME_ADDR, NULL, 0),
              profile_add_location(p, mapping, RUNTIME_ADDR + 0x100, NULL, 0), 5);
    add_stack(p, main, location_of_frames(p, mapping, RUNTIME_ADDR + 0x108, &ours), 2);
    add_stack(p, main, profile_add_location(p, mapping, RUNTIME_ADDR + 0xf00, NULL, 0), 1);
    assert_ok(put_profile(t, "__name__=cpu", p));
}

static void write_table(bool has_dwarf, struct buf *out)
{
    AUTO(name_table_writer_deinit) struct name_table_writer writer = {0};
    struct source_frames main = {1, {{"main", "", ""}}}, work = {1, {{"work", "", ""}}};
    if (has_dwarf)
        work = (struct source_frames){2, {{"work", "", "a.c", 7}, {"inlined", "", "a.h", 3}}};
    assert_ok(name_table_add(&writer, ELF_VADDR, ELF_VADDR + 0x100, &main));
    assert_ok(name_table_add(&writer, ELF_VADDR + 0x100, ELF_VADDR + 0x200, &work));
    struct name_segment code = {ELF_VADDR, FILE_OFFSET, 0x1000};
    assert_ok(name_table_finish(&writer, BUILD_ID, &(name_segments){&code, 1}, out));
}

static bool put_symbols(struct test_store *t, const char *tenant, bool has_dwarf)
{
    AUTO(buf_deinit) struct buf table = {0};
    bool is_stored = false;
    write_table(has_dwarf, &table);
    assert_ok(symbols_put(t->store, tenant, &table, SIZE_MAX, &is_stored));
    return is_stored;
}

// Returns how many there are, and gives the path of one.
static size_t attachments(struct test_store *t, const char **path)
{
    DIR *folder = opendir(path_in(t, "attachments"));
    size_t count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (*entry->d_name == '.')
            continue;
        count++;
        *path = path_in(t, arena_printf(&t->arena, "attachments/%s", entry->d_name));
    }
    if (folder)
        closedir(folder);
    return count;
}

TEST(symbols_name_stored_frames_and_merge_their_stacks)
{
    TEST_STORE(t);
    put_stripped(&t);
    assert_string_equal(merged(&t, ""), UNNAMED);
    assert_true(put_symbols(&t, TEST_TENANT, true));
    assert_string_equal(merged(&t, ""), WITH_DWARF);
    test_store_reopen(&t);
    assert_string_equal(merged(&t, ""), WITH_DWARF);
}

TEST(another_tenants_symbols_name_nothing)
{
    TEST_STORE(t);
    put_stripped(&t);
    assert_true(put_symbols(&t, "other", true));
    assert_string_equal(merged(&t, ""), UNNAMED);
}

TEST(symbols_expire_only_once_they_are_old_and_no_profile_needs_them)
{
    TEST_STORE(t, .retention_ms = 30 * MS_PER_DAY);
    put_symbols(&t, TEST_TENANT, true);
    put_symbols(&t, "other", true);
    test_now_ms += 89 * MS_PER_DAY;
    compact(&t);
    assert_int_equal(attachments(&t, &(const char *){0}), 2);

    put_stripped(&t);
    test_now_ms += 2 * MS_PER_DAY;
    compact(&t);
    assert_int_equal(attachments(&t, &(const char *){0}), 1);
    assert_string_equal(merged(&t, ""), WITH_DWARF);

    test_now_ms += 87 * MS_PER_DAY;
    compact(&t);
    assert_int_equal(attachments(&t, &(const char *){0}), 1);
    test_now_ms += 2 * MS_PER_DAY;
    compact(&t);
    assert_int_equal(attachments(&t, &(const char *){0}), 0);
}

TEST(symbols_stay_without_a_retention_or_while_a_block_cannot_be_read)
{
    TEST_STORE(t);
    put_symbols(&t, TEST_TENANT, true);
    test_now_ms += 1000 * MS_PER_DAY;
    compact(&t);
    put_stripped(&t);
    compact(&t);
    glob_t blocks;
    assert_int_equal(glob(path_in(&t, "blocks/*"), 0, NULL, &blocks), 0);
    assert_int_equal(truncate(blocks.gl_pathv[0], 10), 0);
    globfree(&blocks);
    t.options.retention_ms = MS_PER_DAY;
    test_store_reopen(&t);
    compact(&t);
    assert_int_equal(attachments(&t, &(const char *){0}), 1);
}

TEST(better_symbols_replace_poorer_ones_but_not_the_reverse)
{
    TEST_STORE(t);
    put_stripped(&t);
    assert_true(put_symbols(&t, TEST_TENANT, false));
    assert_string_equal(merged(&t, ""), WITH_SYMBOLS);
    assert_true(put_symbols(&t, TEST_TENANT, true));
    assert_false(put_symbols(&t, TEST_TENANT, false));
    assert_string_equal(merged(&t, ""), WITH_DWARF);
    assert_int_equal(attachments(&t, &(const char *){0}), 1);
}

TEST(a_table_that_is_replaced_while_open_gives_way_to_the_new_one)
{
    TEST_STORE(t);
    AUTO(symbols_close) struct symbols symbols = {0};
    struct source_frames frames;
    put_symbols(&t, TEST_TENANT, false);
    assert_ok(symbols_open(t.store, TEST_TENANT, BUILD_ID, &symbols));
    put_symbols(&t, TEST_TENANT, true);
    assert_ok(symbols_describe(&symbols, FILE_OFFSET + 0x100, &frames));
    assert_int_equal(frames.count, 2);
}

TEST(damaged_symbols_cost_only_names_until_they_are_uploaded_again)
{
    TEST_STORE(t);
    const char *path = "";
    put_stripped(&t);
    put_symbols(&t, TEST_TENANT, true);
    attachments(&t, &path);
    assert_int_equal(truncate(path, 50), 0);

    AUTO(buf_deinit) struct buf warnings = {0};
    struct query query = query_of(&t, "");
    query.warnings = &warnings;
    assert_string_equal(merged_by(&t, &query), UNNAMED);
    assert_non_null(strstr(buf_str(&warnings), "the symbols of build id " BUILD_ID " are damaged"));
    assert_true(put_symbols(&t, TEST_TENANT, true));
    assert_string_equal(merged(&t, ""), WITH_DWARF);
}

TEST(a_table_with_any_byte_changed_or_cut_off_is_refused_or_means_the_same)
{
    TEST_STORE(t);
    AUTO(buf_deinit) struct buf table = {0};
    bool is_stored;
    put_stripped(&t);
    write_table(true, &table);
    for (size_t len = 0; len < table.len; len++)
        assert_error(
            symbols_put(t.store, TEST_TENANT, &(struct buf){table.data, len}, SIZE_MAX, &is_stored),
            "");
    assert_error(symbols_put(t.store, TEST_TENANT, &table, 10, &is_stored), "larger than 10 bytes");
    assert_int_equal(attachments(&t, &(const char *){0}), 0);
    for (size_t at = 0; at < table.len; at++) {
        table.data[at] ^= 0x40;
        AUTO(error_release)
        struct pyro_error *error = symbols_put(t.store, TEST_TENANT, &table, SIZE_MAX, &is_stored);
        if (!error) // gzip's header has a time and other bytes that mean nothing
            assert_string_equal(merged(&t, ""), WITH_DWARF);
        table.data[at] ^= 0x40;
    }
}

static struct pyro_error *refuse_removal(struct blobs *blobs, const char *key)
{
    (void)blobs;
    return error_new(PYRO_ERROR_OTHER, "cannot remove %s", key);
}

TEST(a_replaced_table_that_was_left_behind_is_removed_at_the_next_start)
{
    TEST_STORE(t);
    put_symbols(&t, TEST_TENANT, false);
    const struct blobs_ops *real = t.store->blobs->ops;
    struct blobs_ops failing = *real;
    failing.remove = refuse_removal;
    t.store->blobs->ops = &failing;
    put_symbols(&t, TEST_TENANT, true);
    t.store->blobs->ops = real;
    assert_int_equal(attachments(&t, &(const char *){0}), 2);
    test_store_reopen(&t);
    assert_int_equal(attachments(&t, &(const char *){0}), 1);
    put_stripped(&t);
    assert_string_equal(merged(&t, ""), WITH_DWARF);
}

TEST(a_table_larger_than_the_cache_is_read_a_page_at_a_time)
{
    enum {
        FUNCTIONS = 30000
    };
    TEST_STORE(t);
    AUTO(name_table_writer_deinit) struct name_table_writer writer = {0};
    AUTO(buf_deinit) struct buf table = {0};
    char name[16];
    for (unsigned i = 0; i < FUNCTIONS; i++) {
        snprintf(name, sizeof name, "f%u", i);
        assert_ok(name_table_add(&writer, i, i + 1, &(struct source_frames){1, {{name, "", ""}}}));
    }
    assert_ok(name_table_finish(&writer, BUILD_ID, &(name_segments){0}, &table));
    assert_ok(symbols_put(t.store, TEST_TENANT, &table, SIZE_MAX, &(bool){0}));

    struct cache *cache = &t.store->cache;
    cache->max_bytes = 1 << 20;
    AUTO(symbols_close) struct symbols symbols = {0};
    assert_ok(symbols_open(t.store, TEST_TENANT, BUILD_ID, &symbols));
    for (unsigned i = 0; i < FUNCTIONS; i++) {
        struct source_frames frames;
        snprintf(name, sizeof name, "f%u", i);
        assert_ok(symbols_describe(&symbols, i, &frames));
        assert_string_equal(frames.items[0].name, name);
        assert_true(cache->bytes <= cache->max_bytes);
    }
    assert_in_range(cache->items.len, 1, symbols.table.pages.len - 1);
}
