// Compaction, retention and deletion, also when they fail or meet damage.
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/file.h"
#include "store/flushes.h"
#include "store/offline.h"
#include "store/stats.h"
#include "store/view.h"
#include "support/profiles.h"
#include "support/stores.h"
#include "support/test.h"

static void put_at(struct test_store *t, int64_t hours_ago, const char *labels, const char *stacks)
{
    assert_ok(put(t, labels, test_now_ms - hours_ago * MS_PER_HOUR, stacks));
}

static const char *values_of(struct test_store *t, const char *label)
{
    struct query query = query_of(t, "{}");
    struct string_list list;
    assert_ok(query_label_values(t->store, &query, label, &t->arena, &list));
    return list_text(t, list);
}

static const char *only_block(struct test_store *t)
{
    glob_t found;
    assert_int_equal(glob(path_in(t, "blocks/*"), 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    const char *path = arena_strdup(&t->arena, found.gl_pathv[0]);
    globfree(&found);
    return path;
}

TEST(idle_epochs_become_blocks_and_a_quiet_day_becomes_one_even_after_late_data)
{
    TEST_STORE(t);
    for (int late = 1; late <= 3; late++) {
        assert_ok(put(&t, "", late, "a 1\n"));
        assert_ok(store_maintain(t.store, false));
        assert_int_equal(count_files(&t, "segments/*"), 1);
        test_now_ms += 3 * MS_PER_MINUTE;
        assert_ok(store_maintain(t.store, false));
        assert_int_equal(count_files(&t, "segments/*"), 0);
        assert_int_equal(count_files(&t, "blocks/*"), late);
    }
    test_now_ms += MS_PER_HOUR;
    assert_ok(store_maintain(t.store, false));
    assert_int_equal(count_files(&t, "blocks/*"), 1);
    assert_string_equal(merged(&t, "{}"), "a 3\n");
}

TEST(a_retry_counts_once_although_the_first_try_was_compacted)
{
    TEST_STORE(t);
    for (int i = 0; i < 2; i++) {
        assert_ok(put(&t, "", 1, "a 1\n"));
        compact(&t);
    }
    assert_string_equal(merged(&t, "{}"), "a 1\n");
}

TEST(retention_takes_old_profiles_with_their_labels_and_files)
{
    TEST_STORE(t, .retention_ms = 2 * MS_PER_DAY);
    put_at(&t, 40, "pod=old", "old 1\n");
    put_at(&t, 1, "pod=new", "new 2\n");
    compact(&t);
    assert_string_equal(merged(&t, "{}"), "new 2\nold 1\n");
    test_now_ms += 9 * MS_PER_HOUR;
    assert_ok(store_maintain(t.store, false));
    assert_string_equal(merged(&t, "{}"), "new 2\n");
    assert_string_equal(values_of(&t, "pod"), "new");
    test_now_ms += 2 * MS_PER_DAY;
    assert_ok(store_maintain(t.store, false));
    assert_string_equal(values_of(&t, "pod"), "");
    assert_int_equal(count_files(&t, "*/*"), 0);
}

TEST(a_retention_of_hours_cuts_into_a_days_block)
{
    TEST_STORE(t, .retention_ms = 4 * MS_PER_HOUR);
    put_at(&t, 3, "", "old 1\n");
    put_at(&t, 0, "", "new 2\n");
    compact(&t);
    test_now_ms += 2 * MS_PER_HOUR;
    assert_ok(store_maintain(t.store, false));
    assert_string_equal(merged(&t, "{}"), "new 2\n");
}

TEST(an_import_from_before_the_retention_stays_for_a_while_and_is_remarked_on)
{
    TEST_STORE(t, .retention_ms = 30 * MS_PER_DAY);
    t.log.level = LOG_LEVEL_INFO;
    put_at(&t, 1000, "", "old 1\n");
    assert_non_null(strstr(buf_str(&t.logged), "past --retention"));
    compact(&t);
    assert_string_equal(merged(&t, "{}"), "old 1\n");
    test_now_ms += 25 * MS_PER_HOUR;
    compact(&t);
    assert_string_equal(merged(&t, "{}"), "");
}

TEST(without_a_retention_or_a_cap_nothing_is_ever_deleted)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "a 1\n"));
    test_now_ms += 10000 * MS_PER_DAY;
    compact(&t);
    assert_string_equal(merged(&t, "{}"), "a 1\n");
}

static const char *random_stacks(struct test_store *t, unsigned short seed)
{
    AUTO(buf_deinit) struct buf text = {0};
    for (unsigned short state[3] = {0, seed}; text.len < 200000;)
        buf_printf(&text, "f%lx%lx%lx 1\n", nrand48(state), nrand48(state), nrand48(state));
    return arena_strdup(&t->arena, buf_str(&text));
}

TEST(the_disk_cap_takes_the_oldest_days_and_no_more)
{
    TEST_STORE(t, .max_disk_bytes = 1 << 20);
    for (unsigned short day = 9; day > 0; day--) {
        put_at(&t, INT64_C(24) * day, arena_printf(&t.arena, "day=%d", day),
               random_stacks(&t, day));
        compact(&t);
        assert_in_range(store_stats(t.store).disk_bytes, 1, 1 << 20);
    }
    const char *days = values_of(&t, "day");
    assert_in_range(strlen(days), strlen("1 2"), strlen("1 2 3 4 5"));
    assert_memory_equal(days, "1 2 3 4 5", strlen(days));
}

TEST(past_the_raw_retention_only_hourly_sums_are_left_with_their_labels)
{
    TEST_STORE(t, .raw_retention_ms = MS_PER_DAY);
    int64_t start_ms = test_now_ms - 3 * MS_PER_HOUR;
    for (int minute = 0; minute < 120; minute++)
        assert_ok(put(&t, minute % 2 ? "pod=a" : "pod=b", start_ms + minute * MS_PER_MINUTE,
                      minute < 60 ? "main;early 1\n" : "main;late 2\n"));
    struct query all = query_of(&t, "{}"), hour = query_of(&t, "{pod=\"a\"}");
    hour.start_ms = start_ms + MS_PER_HOUR;
    for (int day = 0; day < 2; day++, test_now_ms += MS_PER_DAY) {
        compact(&t);
        struct query_cost cost;
        assert_ok(query_cost(t.store, &all, &cost));
        assert_int_equal(cost.profiles, day ? 4 : 120);
        assert_string_equal(merged_by(&t, &all), "main;early 60\nmain;late 120\n");
        assert_string_equal(merged_by(&t, &hour), "main;late 60\n");
    }
}

TEST(a_deletion_keeps_to_its_tenant_and_needs_a_selector)
{
    TEST_STORE(t);
    assert_ok(put(&t, "service_name=a", 1, "a 1\n"));
    assert_ok(put(&t, "service_name=b", 1, "b 1\n"));
    struct query query = query_of(&t, "{}");
    assert_error(query_delete(t.store, &query), "the selector is empty");
    query = query_of(&t, "{service_name=\"a\"}");
    query.tenant = "other";
    assert_ok(query_delete(t.store, &query));
    assert_string_equal(merged(&t, "{}"), "a 1\nb 1\n");
    query.tenant = TEST_TENANT;
    assert_ok(query_delete(t.store, &query));
    assert_string_equal(values_of(&t, "service_name"), "b");
}

TEST(files_stay_while_a_query_may_read_them)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "a 1\n"));
    struct store_view view = {t.store};
    store_view_open(&view);
    compact(&t);
    assert_int_equal(count_files(&t, "segments/*"), 1);
    store_view_deinit(&view);
    compact(&t);
    assert_int_equal(count_files(&t, "segments/*"), 0);
}

TEST(a_block_that_takes_the_name_of_an_unfinished_one_is_not_removed_with_it)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "a 1\n"));
    compact(&t);
    for (uint64_t id = 3; id < 10; id++)
        close(creat(path_in(&t, file_key(FILE_OF_BLOCK(id)).text), 0600));
    test_store_reopen(&t);
    struct store_view view = {t.store};
    store_view_open(&view);
    compact(&t);
    assert_ok(put(&t, "", 2, "b 2\n"));
    compact(&t);
    store_view_deinit(&view);
    compact(&t);
    assert_int_equal(count_files(&t, "blocks/*"), 1);
    assert_string_equal(merged(&t, "{}"), "a 1\nb 2\n");
}

// Leaves a block and an epoch of one day, so that compacting takes two jobs.
static void fill(struct test_store *t)
{
    assert_ok(put(t, "pod=a", 1, "main;first 1\n"));
    compact(t);
    assert_ok(put(t, "pod=b", 2, "main;second 2\n"));
}
#define FILLED "main;first 1\nmain;second 2\n"

static void assert_whole_and_tidy(struct test_store *t)
{
    assert_string_equal(merged(t, "{}"), FILLED);
    compact(t);
    assert_string_equal(merged(t, "{}"), FILLED);
    assert_int_equal(count_files(t, "*/*"), 1);
}

TEST(whichever_flush_of_a_compaction_fails_nothing_is_lost_or_doubled_or_left_over)
{
    size_t failures = 0;
    for (size_t failing = 1; failing <= 8; failing++) {
        for (int restarts = 0; restarts <= 1; restarts++) {
            TEST_STORE(t);
            fill(&t);
            flushes_reset();
            flushes_fail(failing, restarts ? SIZE_MAX : failing);
            AUTO(error_release) struct pyro_error *error = store_maintain(t.store, true);
            failures += error != NULL;
            if (restarts)
                test_store_reopen(&t);
            flushes_reset();
            assert_whole_and_tidy(&t);
        }
    }
    assert_true(failures >= 12);
}

TEST(a_kill_in_any_flush_of_a_compaction_loses_nothing_and_leaves_nothing_over)
{
    size_t kills = 0;
    for (size_t fatal = 1; fatal <= 10; fatal++) {
        TEST_STORE(t);
        fill(&t);
        store_close(TAKE(t.store));
        pid_t child = fork();
        if (!child) {
            if (store_open(&t.options, &t.store))
                _exit(1);
            flushes_reset();
            flushes_kill_at(fatal);
            _exit(store_maintain(t.store, true) != NULL);
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(!status || WIFSIGNALED(status));
        kills += status != 0;
        test_store_reopen(&t);
        assert_whole_and_tidy(&t);
    }
    assert_true(kills >= 6);
}

static void flip_bit(const char *path, off_t at)
{
    AUTO_CLOSE int fd = open(path, O_RDWR);
    uint8_t byte;
    assert_int_equal(pread(fd, &byte, 1, at), 1);
    byte ^= 1 << at % 8;
    assert_int_equal(pwrite(fd, &byte, 1, at), 1);
}

TEST(any_flipped_bit_in_a_block_is_found_by_a_check_and_never_changes_an_answer_unnamed)
{
    TEST_STORE(t);
    fill(&t);
    compact(&t);
    const char *path = only_block(&t), *name = strstr(path, "blocks/");
    assert_ok(put(&t, "service_name=other", 3, "sound 4\n"));
    AUTO(buf_deinit) struct buf bytes = {0};
    assert_ok(file_read(path, 1 << 20, &bytes));
    size_t warned = 0;
    for (off_t at = 0; at < (off_t)bytes.len; at += 5) {
        flip_bit(path, at);
        struct store_survey survey = {0};
        assert_ok(store_check(t.path, &survey));
        AUTO(buf_deinit) struct buf damage = survey.damage;
        assert_memory_equal(buf_str(&damage), name, strlen(name));

        t.logged.len = 0;
        test_store_reopen(&t);
        AUTO(buf_deinit) struct buf warnings = {0};
        struct query query = query_of(&t, "{}");
        query.warnings = &warnings;
        const char *answer = merged_by(&t, &query);
        assert_non_null(strstr(answer, "sound 4\n"));
        if (strcmp(answer, FILLED "sound 4\n") != 0) {
            assert_non_null(strstr(buf_str(&warnings), name));
            assert_non_null(strstr(buf_str(&t.logged), name));
            warned++;
        }
        flip_bit(path, at);
    }
    assert_true(warned > bytes.len / 10);
}

TEST(a_damaged_block_is_left_for_its_restorer_while_the_rest_is_compacted)
{
    TEST_STORE(t);
    fill(&t);
    const char *path = only_block(&t);
    flip_bit(path, 20);
    test_store_reopen(&t);
    pyro_error_destroy(store_maintain(t.store, true));
    compact(&t);
    assert_int_equal(count_files(&t, "segments/*"), 0);
    assert_non_null(strstr(buf_str(&t.logged), strstr(path, "blocks/")));

    flip_bit(path, 20);
    test_store_reopen(&t);
    assert_whole_and_tidy(&t);
}
