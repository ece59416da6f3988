// Group commit, and what a failing disk does to it.
#include <semaphore.h>
#include <string.h>
#include <sys/resource.h>

#include "store/flushes.h"
#include "store/record.h"
#include "support/profiles.h"
#include "support/stores.h"
#include "support/test.h"

struct outcomes {
    sem_t arrived;
    _Atomic int stored;
};

static void count_outcome(void *context, struct pyro_error *error)
{
    struct outcomes *outcomes = context;
    outcomes->stored += !error;
    pyro_error_destroy(error);
    sem_post(&outcomes->arrived);
}

static struct pyro_error *submit(struct test_store *t, int64_t time_ns, struct outcomes *outcomes)
{
    AUTO(profile_release) struct pyro_profile *profile = folded("a 1\n");
    struct store_upload upload = {labels_of(t, "__name__=cpu"), profile, time_ns, "", 0};
    return store_submit(t->store, TEST_TENANT, &upload, 1, count_outcome, outcomes);
}

static void await(struct outcomes *outcomes, int count)
{
    while (count--)
        assert_int_equal(sem_wait(&outcomes->arrived), 0);
}

static bool has_segment(struct test_store *t, uint64_t id)
{
    return !access(path_in(t, file_key(id).text), F_OK);
}

static void assert_unavailable(struct pyro_error *error)
{
    assert_non_null(error);
    assert_int_equal(pyro_error_code(error), PYRO_ERROR_UNAVAILABLE);
    assert_error(error, "try again later");
}

TEST(uploads_that_wait_together_share_a_segment_and_none_is_acknowledged_before_its_flush)
{
    TEST_STORE(t);
    struct outcomes outcomes = {0};
    sem_init(&outcomes.arrived, 0, 0);
    flushes_hold();
    assert_ok(submit(&t, 1, &outcomes));
    flushes_wait_until_held();
    for (int i = 0; i < 100; i++)
        assert_ok(submit(&t, 2 + i / 2, &outcomes)); // each with its retry
    int early = outcomes.stored;
    const char *seen_early = merged(&t, "{}");
    flushes_reset();
    await(&outcomes, 101);

    assert_int_equal(early, 0);
    assert_string_equal(seen_early, "");
    assert_int_equal(outcomes.stored, 101);
    assert_string_equal(merged(&t, "{}"), "a 51\n");
    assert_true(has_segment(&t, 2));
    assert_false(has_segment(&t, 3));
}

TEST(a_full_queue_refuses_uploads_until_it_drains)
{
    TEST_STORE(t, .queue_bytes = 1);
    struct outcomes outcomes = {0};
    sem_init(&outcomes.arrived, 0, 0);
    flushes_hold();
    assert_ok(submit(&t, 1, &outcomes));
    struct pyro_error *refusal = submit(&t, 2, &outcomes);
    flushes_reset();
    await(&outcomes, 1);
    assert_unavailable(refusal);
    assert_ok(put(&t, "", 3, "b 1\n"));
    assert_string_equal(merged(&t, "{}"), "a 1\nb 1\n");
}

TEST(closing_completes_what_was_submitted)
{
    TEST_STORE(t);
    struct outcomes outcomes = {0};
    sem_init(&outcomes.arrived, 0, 0);
    for (int i = 1; i <= 20; i++)
        assert_ok(submit(&t, i, &outcomes));
    test_store_reopen(&t);
    assert_int_equal(outcomes.stored, 20);
    assert_string_equal(merged(&t, "{}"), "a 20\n");
}

TEST(whichever_flush_fails_the_upload_is_refused_and_its_retry_counts_once)
{
    // Those of the segment, of its folder, and of the catalog.
    for (size_t failing = 1; failing <= 3; failing++) {
        TEST_STORE(t);
        assert_ok(put(&t, "", 1, "main;first 1\n"));
        flushes_reset();
        flushes_fail(failing, failing);
        assert_unavailable(put(&t, "", 2, "main;second 2\n"));
        assert_string_equal(merged(&t, "{}"), "main;first 1\n");
        assert_false(has_segment(&t, 2));

        flushes_reset();
        assert_ok(put(&t, "", 2, "main;second 2\n"));
        assert_int_equal(flushes_count(), 3);
        test_store_reopen(&t);
        assert_string_equal(merged(&t, "{}"), "main;first 1\nmain;second 2\n");
    }
}

TEST(a_disk_that_keeps_failing_is_logged_once_and_still_answers_even_after_a_restart)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "a 1\n"));
    flushes_reset();
    flushes_fail(3, SIZE_MAX);
    for (int i = 0; i < 5; i++)
        assert_unavailable(put(&t, "", 2, "b 1\n"));
    assert_false(has_segment(&t, 3));
    assert_non_null(strstr(buf_str(&t.logged), "refusing uploads"));
    assert_string_equal(strchr(buf_str(&t.logged), '\n'), "\n");

    test_store_reopen(&t);
    assert_non_null(strstr(merged(&t, "{}"), "a 1\n"));
    flushes_reset();
    assert_ok(put(&t, "", 2, "b 1\n"));
    assert_string_equal(merged(&t, "{}"), "a 1\nb 1\n");
}

TEST(a_write_that_is_cut_short_leaves_the_store_usable)
{
    // The first size stops the segment, and the second only the catalog.
    for (rlim_t size = 10; size <= 1000; size *= 100) {
        TEST_STORE(t);
        struct rlimit before;
        assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, before.rlim_max}), 0);
        struct pyro_error *refusal = put(&t, "", 1, "main;lost 1\n");
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
        assert_unavailable(refusal);

        assert_ok(put(&t, "", 2, "main;kept 1\n"));
        assert_false(has_segment(&t, 2));
        test_store_reopen(&t);
        assert_string_equal(merged(&t, "{}"), "main;kept 1\n");
    }
}
