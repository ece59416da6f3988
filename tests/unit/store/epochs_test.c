// What dictionaries cost on disk and in memory, and sharing them between threads.
#include <string.h>
#include <sys/stat.h>

#include "store/internal.h"
#include "store/record.h"
#include "support/profiles.h"
#include "support/stores.h"
#include "support/test.h"

static const char *hundred_stacks(struct test_store *t, int family)
{
    AUTO(buf_deinit) struct buf text = {0};
    for (int i = 0; i < 100; i++)
        buf_printf(&text, "main;family%d;function_%d_%d 1\n", family, family, i * 7919);
    return arena_strdup(&t->arena, buf_str(&text));
}

// Uploads the same stacks again, and says whether their segment needed a dictionary record.
static bool writes_dictionary(struct test_store *t, uint64_t segment)
{
    assert_ok(put(t, "", (int64_t)segment, hundred_stacks(t, 0)));
    struct stat status;
    assert_int_equal(stat(path_in(t, file_key(segment).text), &status), 0);
    return status.st_size > 8 + 14 + 3 + 2 * 100; // header, framing, head, two bytes a stack
}

TEST(stacks_are_written_once_in_an_epoch_which_ends_with_age_or_the_process)
{
    TEST_STORE(t);
    assert_true(writes_dictionary(&t, 1));
    assert_false(writes_dictionary(&t, 2));
    test_now_ms += 20 * MS_PER_MINUTE;
    assert_ok(store_maintain(t.store, false));
    assert_true(writes_dictionary(&t, 3));
    assert_false(writes_dictionary(&t, 4));
    test_store_reopen(&t);
    assert_true(writes_dictionary(&t, 5));
}

TEST(an_epoch_ends_when_it_outgrows_its_cap)
{
    TEST_STORE(t, .epoch_bytes = 100000);
    assert_true(writes_dictionary(&t, 1));
    assert_false(writes_dictionary(&t, 2));
    for (int family = 1; family <= 4; family++)
        assert_ok(put(&t, "", 1, hundred_stacks(&t, family)));
    assert_true(writes_dictionary(&t, 7));
}

TEST(memory_stays_within_its_budget_under_ever_new_names_and_start_up_loads_nothing)
{
    TEST_STORE(t, .memory_bytes = 400000, .epoch_bytes = 100000);
    for (int i = 1; i <= 60; i++) {
        assert_ok(
            put(&t, arena_printf(&t.arena, "service_name=s%d", i % 7), i, hundred_stacks(&t, i)));
        assert_in_range(t.store->epochs.bytes, 0, 200000);
    }
    test_store_reopen(&t);
    assert_int_equal(t.store->epochs.bytes, 0);

    struct query query = query_of(&t, "{}");
    struct top_functions top;
    assert_ok(query_top_functions(t.store, &query, (struct top_options){1}, &t.arena, &top));
    assert_int_equal(top.function_count, 1 + 60 + 6000);
    assert_in_range(t.store->epochs.bytes, 0, 200000);
}

enum {
    THREADS = 4,
    BATCHES = 40
};

struct client {
    pthread_t thread;
    struct store *store;
    struct store_upload batches[BATCHES][2];
    struct query query;
    const char *fault;
};

// Every batch adds 200, in two halves.
static void *upload_and_query(void *argument)
{
    struct client *client = argument;
    for (int i = 0; i < BATCHES && !client->fault; i++) {
        AUTO(arena_deinit) struct arena arena = {0};
        struct flame_graph graph;
        if (store_write(client->store, TEST_TENANT, client->batches[i], 2) ||
            query_flame_graph(client->store, &client->query, 0, &arena, &graph))
            client->fault = "a call failed";
        else if (i % 8 == 7 && store_maintain(client->store, i % 16 == 7))
            client->fault = "a compaction failed";
        else if (graph.total % 200)
            client->fault = "half a batch was seen";
        else if (graph.total < 200 * (i + 1))
            client->fault = "an acknowledged batch was not seen";
    }
    return NULL;
}

TEST(threads_that_upload_query_and_compact_at_once_see_whole_batches)
{
    TEST_STORE(t, .memory_bytes = 600000, .epoch_bytes = 100000);
    struct pyro_profile *profiles[BATCHES];
    for (int i = 0; i < BATCHES; i++)
        profiles[i] = folded(hundred_stacks(&t, i));
    struct series_labels halves[] = {labels_of(&t, "__name__=cpu,service_name=a"),
                                     labels_of(&t, "__name__=cpu,service_name=b")};
    struct client clients[THREADS];
    for (struct client *client = clients; client < clients + THREADS; client++) {
        *client = (struct client){.store = t.store, .query = query_of(&t, "{}")};
        for (int i = 0; i < 2 * BATCHES; i++)
            client->batches[i / 2][i % 2] = (struct store_upload){halves[i % 2], profiles[i / 2]};
        assert_int_equal(pthread_create(&client->thread, NULL, upload_and_query, client), 0);
    }
    for (struct client *client = clients; client < clients + THREADS; client++)
        pthread_join(client->thread, NULL);
    for (struct client *client = clients; client < clients + THREADS; client++)
        assert_string_equal(client->fault ?: "", "");
    for (int i = 0; i < BATCHES; i++)
        profile_destroy(profiles[i]);

    const char *before = merged(&t, "{}");
    test_store_reopen(&t);
    assert_string_equal(merged(&t, "{}"), before);
    assert_non_null(strstr(before, "main;family39;function_39_0 8\n"));
}
