#include <string.h>

#include "support/test.h"
#include "support/uploads.h"

#define T0 INT64_C(1000000000)
#define AT(seconds) (T0 + (int64_t)(seconds)*1000)

struct schedule {
    int from, until, every; // seconds
    bool states_duration;
};

static void report(struct test_store *t, const char *labels, struct schedule when,
                   const char *samples)
{
    for (int second = when.from; second < when.until; second += when.every)
        put_upload(t, (struct test_upload){labels, AT(second),
                                           when.states_duration ? when.every * 1000 : 0, samples,
                                           .is_in_use = true});
}

static struct query in_use(struct test_store *t, const char *selector, int from, int until)
{
    struct query query = query_of(t, selector);
    query.profile_type = IN_USE_TYPE;
    query.arithmetic = QUERY_AVERAGE_IN_USE;
    query.start_ms = AT(from);
    query.end_ms = AT(until) - 1;
    return query;
}

// The tree and the exported profile must agree.
static const char *mean(struct test_store *t, const char *selector, int from, int until)
{
    struct query query = in_use(t, selector, from, until);
    const char *text = tree_text(t, &query);
    assert_string_equal(merged_by(t, &query), text);
    return text;
}

// Returns a line of values for each group, for the steps that start at `from`.
static const char *means(struct test_store *t, const char *group_by, int from, int until, int step)
{
    struct query query = in_use(t, "{}", from, until);
    query.start_ms = AT(from + step) - 1;
    struct timeline_options options = {(int64_t)step * 1000, &group_by, 1};
    struct timeline_list list;
    assert_ok(query_timelines(t->store, &query, &options, &t->arena, &list));
    const char *text = "";
    for (const struct timeline *line = list.items; line < list.items + list.len; line++) {
        text = arena_printf(&t->arena, "%s%s:", text, labels_text(t, line->labels));
        for (size_t i = 0; i < line->point_count; i++)
            text = arena_printf(&t->arena, "%s %lld", text, (long long)line->points[i].value);
        text = arena_printf(&t->arena, "%s\n", text);
    }
    return text;
}

TEST(instances_add_up_whatever_their_intervals_and_phases)
{
    for (int is_stated = 0; is_stated < 2; is_stated++) {
        TEST_STORE(t);
        report(&t, "pod=fast", (struct schedule){0, 120, 10, is_stated}, "a 100");
        report(&t, "pod=slow", (struct schedule){-23, 120, 60, is_stated}, "a 30\nb 7");
        assert_string_equal(mean(&t, "{}", 0, 120), "a 130\nb 7\n");
        assert_string_equal(mean(&t, "{}", 41, 43), "a 130\nb 7\n"); // nothing is stamped here
        assert_string_equal(mean(&t, "{pod=\"slow\"}", 0, 120), "a 30\nb 7\n");
        assert_string_equal(means(&t, "", 0, 60, 15), ": 137 137 137 137\n");
        assert_string_equal(means(&t, "pod", 0, 120, 60), "pod=fast: 100 100\npod=slow: 37 37\n");
    }
}

TEST(a_rollout_does_not_double_the_heap_and_silence_does_not_shrink_it)
{
    TEST_STORE(t);
    report(&t, "pod=old", (struct schedule){0, 30, 10, true}, "old 100");
    report(&t, "pod=new", (struct schedule){30, 120, 10, true}, "new 100");
    assert_string_equal(mean(&t, "{}", -3600, 3600), "new 75\nold 25\n");
    assert_string_equal(mean(&t, "{pod=\"old\"}", -3600, 3600), "old 100\n");
    assert_string_equal(means(&t, "", -40, 200, 40), ": 100 100 100\n");
    assert_string_equal(mean(&t, "{}", 120, 3600), "");
}

TEST(an_instance_counts_only_while_it_is_there)
{
    TEST_STORE(t);
    report(&t, "pod=steady", (struct schedule){0, 300, 60}, "steady 100");
    report(&t, "pod=flaky", (struct schedule){0, 30, 10}, "flaky 100");
    report(&t, "pod=flaky", (struct schedule){270, 300, 10}, "flaky 100");
    assert_string_equal(mean(&t, "{}", 0, 300), "flaky 20\nsteady 100\n");
    assert_string_equal(means(&t, "", 0, 300, 60), ": 150 100 100 100 150\n");
}

TEST(series_that_sample_labels_split_off_are_shares_of_their_instance)
{
    for (int is_stated = 0; is_stated < 2; is_stated++) {
        TEST_STORE(t);
        const char *both = "idle 10\nwork 40 job=x";
        report(&t, "pod=a", (struct schedule){0, 10, 10, is_stated}, both);
        report(&t, "pod=a", (struct schedule){10, 30, 10, is_stated}, "idle 10");
        report(&t, "pod=a", (struct schedule){30, 40, 10, is_stated}, both);
        assert_string_equal(mean(&t, "{}", 0, 40), "idle 10\nwork 20\n");
        assert_string_equal(mean(&t, "{job=\"x\"}", 0, 40), "work 20\n");
        assert_string_equal(means(&t, "job", 0, 40, 10), "job=x: 40 0 0 40\n: 10 10 10 10\n");
    }
}

TEST(replicas_without_labels_add_up_by_their_durations_or_their_sessions)
{
    TEST_STORE(t);
    report(&t, "service_name=timed", (struct schedule){0, 40, 10, true}, "a 100");
    report(&t, "service_name=timed", (struct schedule){-4, 40, 10, true}, "a 50");
    assert_string_equal(mean(&t, "{service_name=\"timed\"}", 0, 40), "a 150\n");
    report(&t, "service_name=s,__session_id__=1", (struct schedule){0, 40, 10}, "a 100");
    report(&t, "service_name=s,__session_id__=2", (struct schedule){-4, 40, 10}, "a 50");
    assert_string_equal(mean(&t, "{service_name=\"s\"}", 0, 40), "a 150\n");
}

TEST(replicas_that_state_nothing_add_up_by_the_pattern_of_their_times)
{
    TEST_STORE(t);
    static const int phases_ms[] = {0, 150, 3700, 6100};
    for (int round = 0; round < 12; round++) {
        for (int replica = 0; replica < (round < 6 ? 3 : 4); replica++) {
            int jitter_ms = (round * 7 + replica * 13) % 20;
            put_upload(&t, (struct test_upload){"", AT(10 * round) + phases_ms[replica] + jitter_ms,
                                                0, "a 100", true});
        }
    }
    assert_string_equal(mean(&t, "{}", 5, 60), "a 300\n");
    assert_string_equal(mean(&t, "{}", 70, 120), "a 400\n");
    assert_string_equal(means(&t, "", 10, 120, 10),
                        ": 300 300 300 300 300 339 400 400 400 400 400\n");
}

TEST(two_rounds_of_jittery_replicas_are_not_taken_for_one)
{
    TEST_STORE(t);
    static const int late_ms[] = {0, 160, 60, 110, 0, 170, 50, 130};
    for (int round = 0; round < 8; round++) {
        put_upload(&t, (struct test_upload){"", AT(10 * round), 0, "a 10", true});
        put_upload(&t,
                   (struct test_upload){"", AT(10 * round + 2) + late_ms[round], 0, "a 10", true});
    }
    assert_string_equal(mean(&t, "{}", 2, 80), "a 20\n");
}

TEST(one_process_with_uneven_times_is_not_taken_for_replicas)
{
    for (int stated_ms = 0; stated_ms <= 10000; stated_ms += 10000) {
        TEST_STORE(t);
        uint32_t noise = 1;
        for (int round = 0; round < 30; round++) {
            noise = (uint32_t)((uint64_t)noise * 48271 % INT32_MAX);
            int jitter_ms = (int)(noise % (stated_ms ? 900 : 4000));
            put_upload(&t, (struct test_upload){"", AT(10 * round) + jitter_ms, stated_ms,
                                                "a 1000000", true});
        }
        assert_string_equal(mean(&t, "{}", -60, 600), "a 1000000\n");
    }
}

TEST(a_flush_replaces_the_snapshot_before_it)
{
    TEST_STORE(t);
    report(&t, "sdk=node", (struct schedule){0, 120, 60, true}, "a 100");
    put_upload(&t, (struct test_upload){"sdk=node", AT(80) + 400, 20000, "a 100", true});
    assert_string_equal(mean(&t, "{sdk=\"node\"}", 0, 600), "a 100\n");

    report(&t, "sdk=go", (struct schedule){0, 45, 15, true}, "a 100");
    put_upload(&t, (struct test_upload){"sdk=go", AT(4), 0, "a 100", true});
    put_upload(&t, (struct test_upload){"sdk=go", AT(7), 0, "a 100", true});
    put_upload(&t, (struct test_upload){"sdk=go", AT(37), 0, "a 100", true});
    assert_string_equal(mean(&t, "{sdk=\"go\"}", 0, 600), "a 100\n");
}

TEST(short_profiles_that_are_taken_now_and_then_speak_until_the_next)
{
    TEST_STORE(t);
    for (int minute = 0; minute < 3; minute++) {
        put_upload(&t, (struct test_upload){"pod=a", AT(60 * minute), 5000, "a 9", true});
        put_upload(&t, (struct test_upload){"pod=b", AT(60 * minute - 30), 5000, "a 4", true});
    }
    assert_string_equal(mean(&t, "{}", 0, 150), "a 13\n");
}

TEST(a_lone_upload_is_its_own_mean_and_a_restart_changes_no_mean)
{
    TEST_STORE(t);
    report(&t, "", (struct schedule){0, 1, 10}, "a 1\nb 3");
    assert_string_equal(mean(&t, "{}", -3600, 3600), "a 1\nb 3\n");
    test_store_reopen(&t); // so that each stack is in two dictionaries
    report(&t, "", (struct schedule){10, 30, 10}, "a 1\nb 3");
    assert_string_equal(mean(&t, "{}", -3600, 3600), "a 1\nb 3\n");
}

TEST(stacks_that_average_under_a_half_still_make_up_the_total)
{
    TEST_STORE(t);
    for (int i = 0; i < 8; i++)
        report(&t, "", (struct schedule){10 * i, 10 * i + 1, 10, true},
               arena_printf(&t.arena, "main 5\nmain;job%d 1\nmain;task%d 1", i, i));
    struct query query = in_use(&t, "{}", 0, 80);
    struct top_functions top;
    assert_ok(query_top_functions(t.store, &query, (struct top_options){1}, &t.arena, &top));
    assert_int_equal(top.total, 7);
    assert_int_equal(top.items[0].self, 5);
}

TEST(the_largest_values_and_the_widest_range_do_not_overflow_a_mean)
{
    TEST_STORE(t);
    report(&t, "pod=a", (struct schedule){0, 20, 10, true}, "a 9223372036854775807");
    report(&t, "pod=b", (struct schedule){0, 20, 10, true}, "a 9223372036854775807");
    struct query query = in_use(&t, "{}", 0, 0);
    query.start_ms = 0;
    query.end_ms = INT64_MAX;
    assert_string_equal(tree_text(&t, &query), "a 9223372036854775807\n");
    assert_string_equal(timelines_text(&t, &query, (struct timeline_options){INT64_MAX}),
                        ": 9223372036854775807=9223372036854775807\n");
}

TEST(a_call_site_narrows_a_mean_but_not_its_time)
{
    TEST_STORE(t);
    report(&t, "", (struct schedule){0, 10, 10, true}, "a;b 8\nc 1");
    report(&t, "", (struct schedule){10, 20, 10, true}, "c 1");
    struct query query = in_use(&t, "{}", 0, 20);
    query.filter.call_site = STRINGS("a");
    assert_string_equal(tree_text(&t, &query), "a;b 4\n");
}

TEST(only_in_use_types_are_averaged_and_only_on_request)
{
    TEST_STORE(t);
    report(&t, "pod=a", (struct schedule){0, 30, 10, true}, "a 10");
    report(&t, "pod=b", (struct schedule){0, 10, 10, true}, "a 50");
    struct query query = in_use(&t, "{}", 0, 30);
    query.arithmetic = QUERY_SUM;
    assert_string_equal(tree_text(&t, &query), "a 80\n");
    query.arithmetic = QUERY_DIVIDE_BY_PROFILES;
    assert_string_equal(tree_text(&t, &query), "a 20\n");

    assert_ok(put(&t, "", AT(0), "cpu 3\n"));
    assert_ok(put(&t, "", AT(10), "cpu 3\n"));
    query.arithmetic = QUERY_AVERAGE_IN_USE;
    query.profile_type = TEST_TYPE;
    assert_string_equal(tree_text(&t, &query), "cpu 6\n");
}
