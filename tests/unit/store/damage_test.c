// Folders and files that are not as the store left them.
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "store/record.h"
#include "support/stores.h"
#include "support/test.h"

static void write_file(const char *path, const void *data, size_t len)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_ok(fd_write_all(fd, data, len));
}

// Returns the name, size and time of change of everything in the folder.
static const char *listing(struct test_store *t)
{
    glob_t found;
    assert_int_equal(glob(path_in(t, "{.,*,*/*}"), GLOB_BRACE, NULL, &found), 0);
    const char *text = "";
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        assert_int_equal(stat(found.gl_pathv[i], &status), 0);
        text = arena_printf(&t->arena, "%s%s %ld %ld\n", text, found.gl_pathv[i], status.st_size,
                            status.st_mtim.tv_nsec);
    }
    globfree(&found);
    return text;
}

static void assert_refused_untouched(struct test_store *t, const char *reason)
{
    const char *before = listing(t);
    struct store *second = NULL;
    assert_error(store_open(&t->options, &second), reason);
    assert_string_equal(listing(t), before);
}

TEST(a_folder_that_is_in_use_is_refused)
{
    TEST_STORE(t);
    assert_refused_untouched(&t, "in use by another process");
    assert_ok(put(&t, "", 1, "a 1\n"));
}

TEST(a_newer_or_foreign_format_is_refused_untouched)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "a 1\n"));
    store_close(TAKE(t.store));
    write_file(path_in(&t, "FORMAT"), "pyrometer store 2\n", 18);
    assert_refused_untouched(&t, "has format 2, and this version reads format 1; upgrade");
    write_file(path_in(&t, "FORMAT"), "hello\n", 6);
    assert_refused_untouched(&t, "is not Pyrometer's");
}

TEST(without_its_catalog_a_store_is_refused_and_keeps_its_segments)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "a 1\n"));
    store_close(TAKE(t.store));
    const char *catalog = path_in(&t, "catalog.db");
    write_file(catalog, "something else, which is long enough", 36);
    assert_refused_untouched(&t, "the catalog is damaged");
    write_file(catalog, "", 0);
    assert_refused_untouched(&t, "the catalog is empty");
    assert_int_equal(unlink(catalog), 0);
    assert_refused_untouched(&t, "catalog.db is missing");
}

// Leaves three segments of one dictionary, and returns the path of the second.
static const char *fill(struct test_store *t)
{
    assert_ok(put(t, "", 1, "main;first 1\n"));
    assert_ok(put(t, "", 2, "main;second 2\n"));
    assert_ok(put(t, "", 3, "main;first 4\nmain;second 8\nmain;third 16\n"));
    store_close(TAKE(t->store));
    return path_in(t, file_key(2).text);
}

// Reopens the store and returns the merge, having checked that only segment 2 is named.
static const char *merged_with_warning(struct test_store *t)
{
    t->logged.len = 0;
    test_store_reopen(t);
    const char *text = "";
    for (int repeat = 0; repeat < 2; repeat++) {
        AUTO(buf_deinit) struct buf warnings = {0};
        struct query query = query_of(t, "{}");
        query.warnings = &warnings;
        text = merged_by(t, &query);
        assert_string_equal(
            buf_str(&warnings),
            arena_printf(&t->arena,
                         "%s is damaged; what it held is missing or shown as [damaged]\n",
                         file_key(2).text));
    }
    assert_non_null(strstr(buf_str(&t->logged), "02.seg is damaged: "));
    assert_string_equal(strchr(buf_str(&t->logged), '\n'), "\n");
    return text;
}

TEST(a_missing_torn_or_swapped_segment_is_named_and_the_rest_is_served)
{
    const char *expected = "[damaged] 10\nmain;first 5\nmain;third 16\n";
    TEST_STORE(t);
    const char *path = fill(&t);
    assert_int_equal(truncate(path, 20), 0);
    assert_string_equal(merged_with_warning(&t), expected);
    assert_int_equal(unlink(path), 0);
    assert_string_equal(merged_with_warning(&t), expected);
    assert_int_equal(link(path_in(&t, file_key(3).text), path), 0);
    assert_string_equal(merged_with_warning(&t), expected);

    assert_ok(put(&t, "pod=new", 4, "main;second 32\n"));
    assert_string_equal(merged(&t, "{pod=\"new\"}"), "main;second 32\n");
}

TEST(a_flipped_bit_anywhere_in_a_record_is_found_and_costs_only_that_record)
{
    TEST_STORE(t);
    const char *path = fill(&t);
    AUTO(buf_deinit) struct buf bytes = {0};
    assert_ok(file_read(path, 4096, &bytes));
    size_t vector_at = FILE_HEAD_BYTES + RECORD_HEAD_BYTES + bytes.data[10] + RECORD_TAIL_BYTES;
    for (size_t at = 8; at < bytes.len; at++) {
        bytes.data[at] ^= 1 << at % 8;
        write_file(path, bytes.data, bytes.len);
        bytes.data[at] ^= 1 << at % 8;
        assert_string_equal(merged_with_warning(&t),
                            at < vector_at
                                ? "[damaged] 10\nmain;first 5\nmain;third 16\n"
                                : "[damaged] 2\nmain;first 5\nmain;second 8\nmain;third 16\n");
    }
}

TEST(stacks_below_a_lost_caller_keep_their_own_names)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "a 1\n"));
    assert_ok(put(&t, "", 2, "b 2\n"));
    assert_ok(put(&t, "", 3, "b;c 4\na;b 8\n"));
    assert_int_equal(unlink(path_in(&t, file_key(2).text)), 0);
    assert_string_equal(merged_with_warning(&t),
                        "[damaged] 2\n[damaged];c 4\na 1\na;[damaged] 8\n");
}
