// A writer in a child process is killed with SIGKILL, and the parent looks at what is left.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "format/folded.h"
#include "store/flushes.h"
#include "store/record.h"
#include "support/profiles.h"
#include "support/stores.h"
#include "support/test.h"

enum {
    PER_ROUND = 1000 // more than a child gets to
};

static int acknowledgements[2]; // a pipe of upload numbers

// Upload number N is a batch of two halves, which go to two services. Each has the stack main;fN.
static struct pyro_error *submit(struct store *store, int number, store_done_fn *done)
{
    char text[64];
    size_t len = (size_t)snprintf(text, sizeof text, "main;f%06d 1\n", number);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(folded_read(text, len, &profile));
    struct series_label a[] = {{LABEL_NAME, "cpu"}, {LABEL_SERVICE, "a"}};
    struct series_label b[] = {{LABEL_NAME, "cpu"}, {LABEL_SERVICE, "b"}};
    struct store_upload halves[] = {{{a, 2}, profile, number * NS_PER_MS, text, len},
                                    {{b, 2}, profile, number * NS_PER_MS, text, len}};
    return done ? store_submit(store, TEST_TENANT, halves, 2, done, (void *)(intptr_t)number)
                : store_write(store, TEST_TENANT, halves, 2);
}

static void acknowledge(void *context, struct pyro_error *error)
{
    int number = (int)(intptr_t)context;
    if (error || write(acknowledgements[1], &number, sizeof number) != sizeof number)
        _exit(1);
}

// Keeps a few uploads in flight at all times, until it is killed.
static _Noreturn void run_child(const struct test_store *t, int first, size_t fatal_flush)
{
    flushes_reset();
    flushes_kill_at(fatal_flush);
    struct store *store;
    if (store_open(&t->options, &store))
        _exit(1);
    for (int number = first; number < first + PER_ROUND; number++) {
        bool waits = number % 4 == 0;
        if (submit(store, number, waits ? NULL : acknowledge))
            _exit(1);
        if (waits)
            acknowledge((void *)(intptr_t)number, NULL);
    }
    for (;;)
        pause();
}

// Returns the highest number acknowledged, or first - 1. Uploads are completed in order.
static int run_round(struct test_store *t, int first, size_t fatal_flush, int kill_after)
{
    store_close(TAKE(t->store));
    assert_int_equal(pipe(acknowledgements), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (!child)
        run_child(t, first, fatal_flush);
    close(acknowledgements[1]);
    int highest = first - 1, number, status;
    while (read(acknowledgements[0], &number, sizeof number) == sizeof number) {
        highest = MAX(highest, number);
        if (!--kill_after)
            kill(child, SIGKILL);
    }
    close(acknowledgements[0]);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    test_store_reopen(t);
    return highest;
}

// Checks that the store has uploads 1 to N whole and once each, and nothing else. Returns N.
static int count_stored(struct test_store *t)
{
    const char *found = merged(t, "{}");
    AUTO(buf_deinit) struct buf expected = {0};
    int count = 0;
    while (expected.len < strlen(found))
        buf_printf(&expected, "main;f%06d 2\n", ++count);
    assert_string_equal(found, buf_str(&expected));
    assert_string_equal(buf_str(&t->logged), "");
    return count;
}

// The next child starts with the first upload that was not acknowledged, as a client would.
static int crash_and_check(struct test_store *t, int acknowledged, size_t fatal_flush,
                           int kill_after)
{
    acknowledged = run_round(t, acknowledged + 1, fatal_flush, kill_after);
    assert_true(count_stored(t) >= acknowledged);
    return acknowledged;
}

TEST(a_kill_in_any_flush_loses_nothing_acknowledged_and_retries_count_once)
{
    TEST_STORE(t);
    int acknowledged = 0;
    for (size_t flush = 1; flush <= 16; flush++)
        acknowledged = crash_and_check(&t, acknowledged, flush, -1);
    assert_true(acknowledged > 0);
}

TEST(a_kill_at_any_moment_loses_nothing_acknowledged_and_retries_count_once)
{
    TEST_STORE(t);
    int acknowledged = 0;
    for (int round = 1; round <= 20; round++)
        acknowledged = crash_and_check(&t, acknowledged, 0, round);
    assert_true(acknowledged >= 210);
}

TEST(a_kill_while_the_store_is_first_made_leaves_a_folder_that_opens)
{
    for (size_t flush = 1; flush <= 14; flush++) {
        TEST_STORE(t);
        t.options.path = path_in(&t, "new");
        int stored = crash_and_check(&t, 0, flush, -1);
        assert_ok(submit(t.store, stored + 1, NULL));
        assert_true(count_stored(&t) > stored);
    }
}

TEST(a_torn_segment_that_was_never_committed_is_reclaimed)
{
    TEST_STORE(t);
    assert_ok(submit(t.store, 1, NULL));
    const char *torn = path_in(&t, file_key(2).text);
    FILE *file = fopen(torn, "w");
    assert_non_null(file);
    fputs("\1PYROSEG\1", file);
    fclose(file);
    test_store_reopen(&t);
    assert_int_equal(access(torn, F_OK), -1);
    assert_int_equal(count_stored(&t), 1);
}
