#include <string.h>

#include "base/clock.h"
#include "query/merge.h"
#include "store/internal.h"
#include "support/test.h"
#include "support/uploads.h"

static const char *many_stacks(struct test_store *t, const char *prefix, int count)
{
    AUTO(buf_deinit) struct buf text = {0};
    for (int i = 0; i < count; i++)
        buf_printf(&text, "%s;%s%d 1\n", prefix, prefix, i);
    return arena_strdup(&t->arena, buf_str(&text));
}

static void assert_all_refuse(struct test_store *t, struct query_limits limits, const char *cause)
{
    struct query query = query_of(t, "{}");
    query.limits = limits;
    struct flame_graph graph;
    struct top_functions top;
    struct pyro_profile *profile;
    struct timeline_list timelines;
    struct series_list series;
    struct string_list names;
    assert_error(query_flame_graph(t->store, &query, 0, &t->arena, &graph), cause);
    assert_error(query_flame_diff(t->store, &query, &query, 0, &t->arena, &graph), cause);
    assert_error(query_top_functions(t->store, &query, (struct top_options){0}, &t->arena, &top),
                 cause);
    assert_error(query_profile(t->store, &query, &profile), cause);
    assert_error(
        query_timelines(t->store, &query, &(struct timeline_options){1}, &t->arena, &timelines),
        cause);
    assert_error(query_series(t->store, &query, NULL, 0, &t->arena, &series), cause);
    assert_error(query_label_names(t->store, &query, &t->arena, &names), cause);
}

TEST(every_query_names_the_limit_that_stopped_it)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "a 1\n"));
    int64_t past_ns = clock_monotonic_ns() - 2 * NS_PER_SEC;
    assert_all_refuse(&t, (struct query_limits){past_ns, NS_PER_SEC}, "1 s (--query-timeout)");
    assert_all_refuse(&t, (struct query_limits){.client_deadline_ns = 1}, "its client set");
    assert_all_refuse(&t, (struct query_limits){.memory_bytes = 100}, "(--max-query-mib)");
    atomic_bool is_abandoned = true;
    assert_all_refuse(&t, (struct query_limits){.is_abandoned = &is_abandoned}, "cancelled");
}

TEST(the_memory_limit_counts_the_answer_as_it_grows)
{
    TEST_STORE(t, .epoch_bytes = 1); // a small dictionary for each upload
    for (int i = 0; i < 8; i++)
        assert_ok(put(&t, "", i + 1, many_stacks(&t, arena_printf(&t.arena, "f%d_", i), 1000)));
    struct query query = query_of(&t, "{}");
    query.limits.memory_bytes = 1 << 20;
    struct flame_graph graph;
    struct pyro_profile *profile;
    assert_error(query_flame_graph(t.store, &query, 0, &t.arena, &graph), "limit of 1 MiB");
    assert_error(query_profile(t.store, &query, &profile), "limit of 1 MiB");
    query.end_ms = 1;
    assert_ok(query_flame_graph(t.store, &query, 0, &t.arena, &graph));
    assert_int_equal(graph.total, 1000);
}

struct intruder {
    struct test_store *t;
    atomic_bool is_abandoned;
    int parts;
};

static struct pyro_error *run_merge(struct intruder *intruder, const struct query *query,
                                    struct pyro_error *(*on_part)(void *,
                                                                  const struct merge_part *))
{
    struct meter meter = {&query->limits};
    AUTO(merge_plan_deinit) struct merge_plan plan = {0};
    TRY(merge_plan_make(&plan, intruder->t->store, query, &meter, (struct string_list){0}));
    return merge_run(&plan, &(struct merge){on_part, intruder});
}

static struct pyro_error *leave_after_one_part(void *context, const struct merge_part *part)
{
    (void)part;
    struct intruder *intruder = context;
    intruder->parts++;
    intruder->is_abandoned = true;
    return NULL;
}

TEST(a_merge_stops_midway_when_its_client_goes)
{
    TEST_STORE(t);
    assert_ok(put(&t, "service_name=a", 1, "a 1\n"));
    assert_ok(put(&t, "service_name=b", 1, "b 1\n"));
    struct intruder intruder = {&t};
    struct query query = query_of(&t, "{}");
    query.limits.is_abandoned = &intruder.is_abandoned;
    assert_error(run_merge(&intruder, &query, leave_after_one_part), "cancelled");
    assert_int_equal(intruder.parts, 1);
}

static struct pyro_error *upload_meanwhile(void *context, const struct merge_part *part)
{
    struct intruder *intruder = context;
    intruder->parts++;
    struct epoch *epoch = epochs_begin_reading(&intruder->t->store->epochs, 1);
    assert_int_equal(pthread_rwlock_trywrlock(&epoch->lock), 0); // or the upload would hang
    pthread_rwlock_unlock(&epoch->lock);
    assert_ok(put(intruder->t, "", 2, many_stacks(intruder->t, "new", 5000)));
    assert_true(dictionary_stack_count(&epoch->dictionary) > 5000);
    epoch_end_reading(epoch);

    size_t last = part->calls->stack_count - 1;
    const struct call_table *seen = part->calls;
    assert_string_equal(seen->texts[seen->names[seen->call_of_stack[last]]], "leaf");
    assert_int_equal(part->sums[last], 3);
    return NULL;
}

TEST(an_upload_to_the_same_dictionary_completes_in_the_middle_of_a_merge)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "root;leaf 3\n"));
    struct intruder intruder = {&t};
    struct query query = query_of(&t, "{}");
    assert_ok(run_merge(&intruder, &query, upload_meanwhile));
    assert_int_equal(intruder.parts, 1);
}
