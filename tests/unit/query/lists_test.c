#include "support/profiles.h"
#include "support/stores.h"
#include "support/test.h"

static void fill(struct test_store *t)
{
    assert_ok(put(t, "service_name=web,pod=w1", 1000, "a 1\n"));
    assert_ok(put(t, "service_name=web,pod=w1", 9000, "a 2\n"));
    assert_ok(put(t, "service_name=api,pod=a2,zone=eu", 3000, "a 4\n"));
    assert_ok(put(t, "service_name=api,pod=a1,zone=eu", 2000, "a 8\n"));
}

static const char *values(struct test_store *t, struct query query, const char *name)
{
    struct string_list list;
    assert_ok(query_label_values(t->store, &query, name, &t->arena, &list));
    return list_text(t, list);
}

TEST(lists_are_sorted_distinct_and_follow_the_selectors)
{
    TEST_STORE(t);
    fill(&t);
    assert_string_equal(values(&t, query_of(&t, ""), "service_name"), "api web");
    assert_string_equal(values(&t, query_of(&t, ""), "zone"), "eu");
    struct query query = query_of(&t, "");
    query.selectors = (const char *[]){"{service_name=\"api\"}", "{pod!=\"a2\"}"};
    query.selector_count = 2;
    assert_string_equal(values(&t, query, "pod"), "a1");

    struct string_list list;
    query = query_of(&t, "{service_name=\"web\"}");
    assert_ok(query_label_names(t.store, &query, &t.arena, &list));
    assert_string_equal(list_text(&t, list), "__name__ __profile_type__ __service_name__ __type__ "
                                             "__unit__ pod service_name");
    assert_error(query_label_values(t.store, &query, "", &t.arena, &list), "name of the label");
}

TEST(a_series_is_listed_only_for_a_range_in_which_it_has_a_profile)
{
    TEST_STORE(t);
    fill(&t);
    struct query query = query_of(&t, "");
    query.start_ms = 2000;
    query.end_ms = 3000;
    assert_string_equal(values(&t, query, "pod"), "a1 a2");
    query.start_ms = 3001;
    query.end_ms = 8999;
    assert_string_equal(values(&t, query, "pod"), "");
}

TEST(types_and_stats_are_those_of_one_tenant)
{
    TEST_STORE(t);
    fill(&t);
    AUTO(profile_release) struct pyro_profile *profile = folded("a 1\n");
    struct store_upload upload = {labels_of(&t, "__name__=block"), profile, 500000000};
    assert_ok(store_write(t.store, "other", &upload, 1));
    upload.labels = labels_of(&t, "__name__=wall");
    upload.time_ns = 4000000000;
    assert_ok(store_write(t.store, TEST_TENANT, &upload, 1));

    struct string_list list;
    assert_ok(query_profile_types(t.store, &(struct query){TEST_TENANT, .end_ms = INT64_MAX},
                                  &t.arena, &list));
    assert_string_equal(list_text(&t, list), "cpu:samples:count:: wall:samples:count::");
    struct profile_stats stats;
    assert_ok(query_profile_stats(t.store, TEST_TENANT, &stats));
    assert_true(stats.has_data);
    assert_int_equal(stats.oldest_ms, 1000);
    assert_int_equal(stats.newest_ms, 9000);
    assert_ok(query_profile_stats(t.store, "nobody", &stats));
    assert_false(stats.has_data);
}

TEST(a_point_sums_the_step_that_ends_at_it_and_empty_points_are_left_out)
{
    TEST_STORE(t);
    const int64_t times[] = {905, 906, 1005, 1006, 1105, 1305, 1306};
    for (size_t i = 0; i < ARRAY_LEN(times); i++)
        assert_ok(put(&t, "", times[i], arena_printf(&t.arena, "a %d\n", 1 << i)));
    struct query query = query_of(&t, "");
    query.start_ms = 1005;
    query.end_ms = 1404;
    assert_string_equal(timelines_text(&t, &query, (struct timeline_options){100}),
                        ": 1005=6 1105=24 1305=32\n");
}

TEST(timelines_are_grouped_ordered_by_total_then_labels_and_limited)
{
    TEST_STORE(t);
    fill(&t);
    assert_ok(put(&t, "service_name=db,pod=d1", 5000, "a 3\n"));
    struct query query = query_of(&t, "");
    struct timeline_options options = {5000, (const char *[]){"zone", "service_name"}, 2};
    assert_string_equal(timelines_text(&t, &query, options), "service_name=api,zone=eu: 5000=12\n"
                                                             "service_name=db: 5000=3\n"
                                                             "service_name=web: 5000=1 10000=2\n");
    options.limit = 1;
    assert_string_equal(timelines_text(&t, &query, options), "service_name=api,zone=eu: 5000=12\n");
}

TEST(extreme_ranges_and_steps_do_not_overflow)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 7, "a 1\n"));
    struct query query = query_of(&t, "");
    assert_string_equal(timelines_text(&t, &query, (struct timeline_options){INT64_MAX}),
                        ": 9223372036854775807=1\n");
    query.start_ms = INT64_MIN;
    assert_string_equal(timelines_text(&t, &query, (struct timeline_options){2}), ": 8=1\n");
}

TEST(a_timeline_needs_a_step_a_type_and_a_range_that_runs_forward)
{
    TEST_STORE(t);
    struct query query = query_of(&t, "");
    struct timeline_list list;
    struct timeline_options no_step = {0}, options = {1};
    assert_error(query_timelines(t.store, &query, &no_step, &t.arena, &list), "at least 1 ms");
    query.profile_type = "cpu:samples";
    assert_error(query_timelines(t.store, &query, &options, &t.arena, &list), "not a profile type");
    query.profile_type = NULL;
    assert_error(query_timelines(t.store, &query, &options, &t.arena, &list), "no profile type");
    query.end_ms = -1;
    assert_error(query_timelines(t.store, &query, &options, &t.arena, &list), "ends before");
}
