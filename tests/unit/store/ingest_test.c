// How uploads become series, and which are refused.
#include <string.h>

#include "store/limits.h"
#include "store/stats.h"
#include "support/profiles.h"
#include "support/stores.h"
#include "support/test.h"
#include "uploads.h"

static const char *numbered_labels(struct test_store *t, int count)
{
    const char *text = "";
    while (count--)
        text = arena_printf(&t->arena, "k%d=v,%s", count, text);
    return text;
}

TEST(each_sample_type_becomes_a_series_with_the_labels_of_its_type)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(profile_create(&profile));
    profile_add_type(profile, "alloc_objects", "count");
    profile_add_type(profile, "alloc_space", "bytes");
    profile->period_type.type = profile_add_string(profile, "space");
    add_sample(&t, profile, "grow", "", (int64_t[]){2, 64});
    assert_ok(put_profile(&t, "service_name=api,__name__=memory,__unit__=forged", profile));

    assert_string_equal(series_text(&t, NULL, 0),
                        "__name__=memory,__period_type__=space,"
                        "__profile_type__=memory:alloc_objects:count:space:,__service_name__=api,"
                        "__type__=alloc_objects,__unit__=count,service_name=api\n"
                        "__name__=memory,__period_type__=space,"
                        "__profile_type__=memory:alloc_space:bytes:space:,__service_name__=api,"
                        "__type__=alloc_space,__unit__=bytes,service_name=api\n");
    struct query query = query_of(&t, "{}");
    query.profile_type = "memory:alloc_space:bytes:space:";
    assert_string_equal(merged_by(&t, &query), "grow 64\n");
}

TEST(labels_get_their_defaults_and_lose_what_is_empty_or_internal)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = folded("a 1\n");
    assert_ok(put_profile(
        &t, "__name__=godeltaprof_mutex,__delta__=false,__session_id__=7,empty=,otel.scope=größe",
        profile));
    assert_string_equal(series_text(&t, NULL, 0),
                        "__name__=mutex,__name_replaced__=godeltaprof_mutex,"
                        "__profile_type__=mutex:samples:count::,__service_name__=unknown_service,"
                        "__type__=samples,__unit__=count,otel.scope=größe,"
                        "service_name=unknown_service\n");
}

TEST(a_type_with_a_colon_can_be_queried_back)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = folded("a 1\n");
    assert_ok(put_profile(&t, "__name__=cycles:u", profile));
    struct query query = query_of(&t, "{}");
    query.profile_type = "cycles_u:samples:count::";
    assert_string_equal(merged_by(&t, &query), "a 1\n");
}

TEST(text_labels_of_samples_become_series_labels_but_span_ids_and_numbers_do_not)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = folded("plain 1\n");
    add_sample(&t, profile, "get", "route=/get,pod=loses,bytes", (int64_t[]){2});
    add_sample(&t, profile, "get", "route=/get,span_id=00000000000000a1", (int64_t[]){4});
    add_sample(&t, profile, "put", "route=/put,profile_id=00000000000000a2,trace_id=malformed",
               (int64_t[]){8});
    assert_ok(put_profile(&t, "__name__=cpu,pod=a", profile));

    const char *names[] = {"pod", "route", "bytes", "span_id", "profile_id", "trace_id"};
    assert_string_equal(series_text(&t, names, ARRAY_LEN(names)),
                        "pod=a\npod=a,route=/get\npod=a,route=/put\n");
    assert_string_equal(merged(&t, "{route=\"/get\"}"), "get 6\n");
    assert_string_equal(merged(&t, "{}"), "get 6\nplain 1\nput 8\n");
}

TEST(an_overlong_sample_label_is_cut_between_characters)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = folded("");
    add_sample(&t, profile, "a", arena_printf(&t.arena, "sql=%s", repeated(&t, "€", 1000)),
               (int64_t[]){1});
    assert_ok(put_profile(&t, "__name__=cpu", profile));
    assert_string_equal(series_text(&t, (const char *[]){"sql"}, 1),
                        arena_printf(&t.arena, "sql=%s\n", repeated(&t, "€", 682)));
}

TEST(samples_with_a_negative_value_or_only_zeros_are_dropped)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(profile_create(&profile));
    profile_add_type(profile, "samples", "count");
    profile_add_type(profile, "other", "count");
    add_sample(&t, profile, "negative", "kind=negative", (int64_t[]){5, -1});
    add_sample(&t, profile, "zero", "kind=zero", (int64_t[]){0, 0});
    add_sample(&t, profile, "kept", "kind=kept", (int64_t[]){3, 0});
    assert_ok(put_profile(&t, "__name__=cpu", profile));
    assert_string_equal(merged(&t, "{}"), "kept 3\n");
    assert_string_equal(series_text(&t, (const char *[]){"kind"}, 1), "kind=kept\n");
}

TEST(a_type_with_only_zeros_makes_no_series_unless_it_tells_what_is_in_use)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(profile_create(&profile));
    profile_add_type(profile, "exceptions", "count");
    profile_add_type(profile, "inuse_space", "bytes");
    profile_add_type(profile, "samples", "count");
    add_sample(&t, profile, "a", "", (int64_t[]){0, 0, 3});
    assert_ok(put_profile(&t, "__name__=cpu", profile));
    assert_string_equal(series_text(&t, (const char *[]){"__type__"}, 1),
                        "__type__=inuse_space\n__type__=samples\n");
    assert_string_equal(merged(&t, "{}"), "a 3\n");
}

TEST(a_profile_without_samples_succeeds_and_stores_nothing)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1000, ""));
    assert_string_equal(series_text(&t, NULL, 0), "");
}

TEST(bad_labels_and_times_are_refused_with_their_cause)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = folded("a 1\n");
    assert_error(put_profile(&t, "pod=a", profile), "__name__ is missing");
    assert_error(put(&t, "pod=a,pod=b", 1, "a 1\n"), "pod is given twice");
    assert_error(put(&t, numbered_labels(&t, LIMIT_LABELS), 1, "a 1\n"),
                 "more than 64 labels; send fewer, or raise --max-labels");
    assert_error(put(&t, "", test_now_ms + 11 * 60000, "a 1\n"), "11 minutes in the future");
    assert_error(put(&t, "", -5, "a 1\n"), "before 1970");
    assert_string_equal(series_text(&t, NULL, 0), "");

    assert_ok(put(&t, numbered_labels(&t, LIMIT_LABELS - 1), test_now_ms + 10 * 60000, "a 1\n"));
}

TEST(an_odd_label_is_fixed_and_reported_and_its_profile_is_kept)
{
    TEST_STORE(t);
    const char *name = repeated(&t, "k", LIMIT_LABEL_NAME_BYTES);
    const char *value = repeated(&t, "v", LIMIT_LABEL_VALUE_BYTES);
    assert_ok(put(&t, "service_name=api,pod=a\xff", 0, "a 1\n"));
    assert_ok(put(&t, "=nameless,pod=b,pod=b", 0, "b 1\n"));
    assert_ok(put(&t, arena_printf(&t.arena, "%sk=c,pod=%sv", name, value), 0, "c 1\n"));

    assert_string_equal(merged(&t, "{pod=\"a\uFFFD\"}"), "a 1\n");
    assert_string_equal(merged(&t, "{pod=\"b\"}"), "b 1\n");
    assert_string_equal(merged(&t, arena_printf(&t.arena, "{%s=\"c\",pod=\"%s\"}", name, value)),
                        "c 1\n");
    assert_int_equal(store_stats(t.store).events[STORE_LABEL_FIXED], 3);
    assert_non_null(strstr(buf_str(&t.logged), "of api for tenant anonymous: label pod is not"));
}

TEST(one_bad_upload_keeps_its_whole_batch_out)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = folded("a 1\n");
    struct store_upload uploads[] = {{labels_of(&t, "__name__=cpu"), profile},
                                     {labels_of(&t, "pod=nameless"), profile}};
    assert_error(store_write(t.store, TEST_TENANT, uploads, 2), "__name__ is missing");
    assert_string_equal(series_text(&t, NULL, 0), "");
}

TEST(a_stack_that_is_too_deep_keeps_its_leaf_end)
{
    TEST_STORE(t);
    const char *frames = repeated(&t, "f;", LIMIT_STACK_DEPTH - 1);
    assert_ok(put(&t, "", 1, arena_printf(&t.arena, "main;run;%sleaf 1\n", frames)));
    assert_string_equal(merged(&t, "{}"), arena_printf(&t.arena, "[truncated];%sleaf 1\n", frames));
}

TEST(names_lose_go_shapes_invalid_bytes_and_an_overlong_start)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = folded("");
    const char *tail = repeated(&t, "z", LIMIT_STRING_BYTES - 1);
    add_sample(&t, profile, "(*Set[go.shape.[]int]).Add", "", (int64_t[]){1});
    add_sample(&t, profile, "bad\xff", "", (int64_t[]){2});
    add_sample(&t, profile, arena_printf(&t.arena, "lost€%s", tail), "", (int64_t[]){3});
    assert_ok(put_profile(&t, "__name__=cpu", profile));
    assert_string_equal(merged(&t, "{}"),
                        arena_printf(&t.arena, "(*Set).Add 1\nbad\uFFFD 2\n%s 3\n", tail));
}

TEST(a_retry_counts_once_even_across_a_restart)
{
    TEST_STORE(t);
    assert_ok(put(&t, "pod=a,zone=1", 1000, "a 1\n"));
    assert_ok(put(&t, "zone=1,pod=a", 1000, "a 1\n"));
    test_store_reopen(&t);
    test_now_ms += RETRY_MINUTES * 60000;
    assert_ok(put(&t, "pod=a,zone=1", 1000, "a 1\n"));
    assert_string_equal(merged(&t, "{}"), "a 1\n");
}

TEST(an_upload_is_no_retry_if_anything_differs_or_it_is_late_or_has_no_time)
{
    TEST_STORE(t);
    assert_ok(put(&t, "pod=a", 1000, "a 1\n"));
    assert_ok(put(&t, "pod=b", 1000, "a 1\n"));
    assert_ok(put(&t, "pod=a,__session_id__=twin", 1000, "a 1\n"));
    assert_ok(put(&t, "pod=a", 1001, "a 1\n"));
    assert_ok(put(&t, "pod=a", 1000, "a 1"));
    assert_ok(put(&t, "pod=a", 0, "a 1\n"));
    assert_ok(put(&t, "pod=a", 0, "a 1\n"));
    test_now_ms += RETRY_MINUTES * 60000 + 1;
    assert_ok(put(&t, "pod=a", 1000, "a 1\n"));
    assert_string_equal(merged(&t, "{}"), "a 8\n");
}

TEST(equal_uploads_in_one_batch_both_count_and_their_retry_does_not)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = folded("a 1\n");
    struct store_upload upload = {labels_of(&t, "__name__=cpu"), profile, 5000000, "body", 4};
    struct store_upload batch[] = {upload, upload};
    assert_ok(store_write(t.store, TEST_TENANT, batch, 2));
    assert_ok(store_write(t.store, TEST_TENANT, batch, 2));
    assert_string_equal(merged(&t, "{}"), "a 2\n");
}

TEST(a_clients_id_lets_an_upload_with_no_time_be_a_retry)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = folded("a 1\n");
    const char *ids[] = {"first", "first", "second"};
    for (size_t i = 0; i < ARRAY_LEN(ids); i++) {
        struct store_upload upload = {labels_of(&t, "__name__=cpu"), profile, 0, "body", 4, ids[i]};
        assert_ok(store_write(t.store, TEST_TENANT, &upload, 1));
    }
    assert_string_equal(merged(&t, "{}"), "a 2\n");
}
