#include <string.h>

#include "support/test.h"
#include "support/uploads.h"

#define SPAN_A "00000000000000aa"
#define SPAN_B "00000000000000bb"
#define TRACE "0123456789abcdef0123456789abcdef"

static void put_traced(struct test_store *t, int64_t time_ms)
{
    put_upload(t, (struct test_upload){"", time_ms,
                                       .samples = "main;a 1\n"
                                                  "main;a 2 span_id=" SPAN_A ",trace_id=" TRACE "\n"
                                                  "main;b 4 span_id=" SPAN_B "\n"
                                                  "main;c 8 trace_id=" TRACE "\n"});
}

static const char *filtered(struct test_store *t, struct sample_filter filter)
{
    struct query query = query_of(t, "{}");
    query.filter = filter;
    const char *text = tree_text(t, &query);
    assert_string_equal(merged_by(t, &query), text);
    return text;
}

#define FILTERED(t, field, ...) filtered(t, (struct sample_filter){.field = STRINGS(__VA_ARGS__)})

TEST(spans_and_traces_select_their_share_of_a_stack)
{
    TEST_STORE(t);
    put_traced(&t, 1);
    test_store_reopen(&t);
    put_traced(&t, 2);
    assert_string_equal(FILTERED(&t, span_ids, "00000000000000AA"), "main;a 4\n");
    assert_string_equal(FILTERED(&t, span_ids, SPAN_A, SPAN_B, SPAN_A), "main;a 4\nmain;b 8\n");
    assert_string_equal(FILTERED(&t, trace_ids, TRACE), "main;a 4\nmain;c 16\n");
    assert_string_equal(FILTERED(&t, span_ids, "0000000000000000"), "");
}

TEST(malformed_ids_are_refused_even_without_data)
{
    TEST_STORE(t);
    const struct {
        struct sample_filter filter;
        const char *cause;
    } cases[] = {
        {{.span_ids = STRINGS("")}, "16 hex digits"},
        {{.span_ids = STRINGS(TRACE)}, "16 hex digits"},
        {{.trace_ids = STRINGS(SPAN_A)}, "32 hex digits"},
        {{.span_ids = STRINGS(SPAN_A), .trace_ids = STRINGS(TRACE)}, "not both"},
        {{.profile_ids = STRINGS(TRACE "0")}, "not a UUID"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct query query = query_of(&t, "{}");
        query.filter = cases[i].filter;
        struct flame_graph graph;
        assert_error(query_flame_graph(t.store, &query, 0, &t.arena, &graph), cases[i].cause);
    }
}

TEST(a_call_site_is_a_prefix_from_the_root)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 10, "a 1\na;b 2\na;b;c 4\na;c;b 8\nb 16\n"));
    assert_ok(put(&t, "", 20, "a;b 32\nx;a;b 64\n"));
    assert_string_equal(FILTERED(&t, call_site, "a", "b"), "a;b 34\na;b;c 4\n");
    assert_string_equal(FILTERED(&t, call_site, "c"), "");
    struct query query = query_of(&t, "{}");
    query.filter.call_site = STRINGS("a", "b");
    assert_string_equal(timelines_text(&t, &query, (struct timeline_options){10}),
                        ": 10=6 20=32\n");
}

static const struct exemplar *first_exemplar(struct test_store *t, const char *selector)
{
    struct query query = query_of(t, selector);
    struct timeline_options options = {100, .with_exemplars = true};
    struct timeline_list list;
    assert_ok(query_timelines(t->store, &query, &options, &t->arena, &list));
    assert_non_null(list.items[0].points[0].exemplar);
    return list.items[0].points[0].exemplar;
}

TEST(an_exemplar_is_the_largest_whole_upload_and_its_id_opens_it)
{
    TEST_STORE(t);
    put_upload(&t, (struct test_upload){"pod=a", 10, .samples = "small 5"});
    put_upload(&t, (struct test_upload){"pod=b", 10, .samples = "x 3 job=x\ny 3 job=y"});
    put_upload(&t, (struct test_upload){"pod=b", 20, .samples = "x 4 job=x"});
    const struct exemplar *largest = first_exemplar(&t, "{}");
    assert_int_equal(largest->value, 6);
    assert_int_equal(largest->time_ms, 10);
    assert_string_equal(series_labels_get(largest->labels, "pod"), "b");
    assert_string_equal(series_labels_get(largest->labels, "job"), "");
    assert_string_equal(FILTERED(&t, profile_ids, largest->profile_id), "x 3\ny 3\n");
    assert_string_equal(FILTERED(&t, profile_ids, TRACE), "");
}

TEST(a_profile_id_does_not_depend_on_where_or_when_the_upload_was_stored)
{
    struct test_upload upload = {"pod=a,zone=z", 1700, .samples = "a 5"};
    TEST_STORE(t);
    put_upload(&t, upload);
    const char *id = first_exemplar(&t, "{}")->profile_id;
    assert_int_equal(strlen(id), 36);

    TEST_STORE(other);
    assert_ok(put(&other, "pod=b", 1700, "b 1\n"));
    upload.labels = "zone=z,pod=a";
    put_upload(&other, upload);
    test_store_reopen(&other);
    assert_string_equal(FILTERED(&other, profile_ids, id), "a 5\n");
}
