#include <inttypes.h>
#include <string.h>

#include "support/profiles.h"
#include "support/test.h"
#include "support/uploads.h"

static struct pyro_profile *shaped(struct test_store *t, struct profile_shape shape)
{
    struct query query = query_of(t, "{}");
    struct pyro_profile *profile = NULL;
    assert_ok(query_shaped_profile(t->store, &query, &shape, &profile));
    return profile;
}

TEST(a_trimmed_profile_ends_its_small_stacks_in_other_and_forgets_their_names)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "a;z 10\na;b 1\na;c;d 2\ne 1\n"));
    AUTO(profile_release) struct pyro_profile *p = shaped(&t, (struct profile_shape){2});
    assert_string_equal(folded_text(p, 0), "a;other 3\na;z 10\nother 1\n");
    assert_int_equal(intern_find(&p->strings, "d", 1), INTERN_NONE);
    AUTO(profile_release) struct pyro_profile *all = shaped(&t, (struct profile_shape){6});
    assert_string_equal(folded_text(all, 0), "a;b 1\na;c;d 2\na;z 10\ne 1\n");
}

// start calls main, into which `inlined` is inlined.
static void put_inlined(struct test_store *t, const char *inlined, uint32_t line, int64_t value)
{
    AUTO(profile_release) struct pyro_profile *p = folded("");
    struct line lines[] = {
        {profile_add_function(p, (struct function){profile_add_string(p, inlined)}), line},
        {profile_add_function(p, (struct function){profile_add_string(p, "main")}), 3}};
    uint32_t stack[] = {profile_add_location(p, 0, 0x100 + line, lines, 2),
                        profile_add_named_location(p, "start", strlen("start"))};
    profile_add_sample(p, profile_add_stack(p, stack, 2), 0, &value);
    assert_ok(put_profile(t, "__name__=cpu", p));
}

TEST(trimming_can_cut_between_inlined_frames)
{
    TEST_STORE(t);
    put_inlined(&t, "hot", 1, 9);
    put_inlined(&t, "cold", 2, 1);
    AUTO(profile_release) struct pyro_profile *p = shaped(&t, (struct profile_shape){3});
    assert_string_equal(folded_text(p, 0), "start;main;hot 9\nstart;main;other 1\n");
}

TEST(a_profile_for_pgo_keeps_the_leaf_end_and_can_join_a_callees_lines)
{
    TEST_STORE(t);
    put_inlined(&t, "hot", 1, 2);
    put_inlined(&t, "hot", 2, 3);
    struct profile_shape shape = {.leaf_locations = 1};
    AUTO(profile_release) struct pyro_profile *apart = shaped(&t, shape);
    assert_string_equal(folded_text(apart, 0), "main;hot 5\n");
    assert_int_equal(profile_sample_count(apart), 2);
    shape.ignores_leaf_line = true;
    AUTO(profile_release) struct pyro_profile *joined = shaped(&t, shape);
    assert_int_equal(profile_sample_count(joined), 1);
    size_t depth;
    const uint32_t *stack = profile_stack(joined, profile_sample(joined, 0)->stack, &depth);
    assert_int_equal(profile_location(joined, *stack)->lines[0].line, 0);
    assert_int_equal(profile_location(joined, *stack)->lines[1].line, 3);
}

static const char *build_id_of_value(const struct pyro_profile *p, int64_t value)
{
    for (uint32_t i = 0; i < profile_sample_count(p); i++) {
        size_t depth;
        const uint32_t *stack = profile_stack(p, profile_sample(p, i)->stack, &depth);
        if (*profile_values(p, i) == value)
            return profile_string(
                p, profile_mapping(p, profile_location(p, *stack)->mapping)->build_id);
    }
    return "no such sample";
}

TEST(each_version_of_a_service_links_to_its_own_source)
{
    TEST_STORE(t);
    assert_ok(put(&t, "service_repository=r\"r,service_git_ref=v1", 1, "a 1\n"));
    assert_ok(put(&t, "service_git_ref=v2,service_root_path=app", 1, "a 2\n"));
    assert_ok(put(&t, "", 1, "a 4\n"));
    AUTO(profile_release)
    struct pyro_profile *p = shaped(&t, (struct profile_shape){.links_source = true});
    assert_string_equal(build_id_of_value(p, 1), "{\"repository\":\"r\\\"r\",\"git_ref\":\"v1\"}");
    assert_string_equal(build_id_of_value(p, 2), "{\"git_ref\":\"v2\",\"root_path\":\"app\"}");
    assert_string_equal(build_id_of_value(p, 4), "");
    AUTO(profile_release) struct pyro_profile *plain = shaped(&t, (struct profile_shape){0});
    assert_string_equal(build_id_of_value(plain, 7), "");
}

// Returns a line for each level, with "name(gap,total,self|gap,total,self)" for each node.
static const char *diff_text(struct test_store *t, int64_t max_nodes)
{
    struct query left = query_of(t, "{side=\"l\"}"), right = query_of(t, "{side=\"r\"}");
    struct flame_graph graph;
    assert_ok(query_flame_diff(t->store, &left, &right, max_nodes, &t->arena, &graph));
    AUTO(buf_deinit) struct buf text = {0};
    for (size_t depth = 0; depth < graph.level_count; depth++) {
        const struct flame_level *level = &graph.levels[depth];
        for (size_t at = 0; at < level->len; at += 7) {
            buf_puts(&text, graph.names.items[level->values[at + 6]]);
            for (size_t i = 0; i < 6; i++)
                buf_printf(&text, "%c%" PRId64, "(,,|,,"[i], level -> values[at + i]);
            buf_puts(&text, at + 7 < level->len ? ") " : ")\n");
        }
    }
    buf_printf(&text, "%" PRId64 " + %" PRId64 " = %" PRId64 ", max self %" PRId64,
               graph.left_total, graph.right_total, graph.total, graph.max_self);
    return arena_strdup(&t->arena, buf_str(&text));
}

TEST(a_diff_is_the_union_with_gaps_for_each_side)
{
    TEST_STORE(t);
    assert_string_equal(diff_text(&t, 0), "total(0,0,0|0,0,0)\n0 + 0 = 0, max self 0");
    assert_ok(put(&t, "side=l", 1, "a 2\na;b 3\nd;e 4\n"));
    assert_ok(put(&t, "side=r", 1, "a;c 1\nd 5\nd;e 1\n"));
    assert_string_equal(diff_text(&t, 0), "total(0,9,0|0,7,0)\n"
                                          "a(0,5,2|0,1,0) d(0,4,0|0,6,5)\n"
                                          "b(2,3,3|0,0,0) c(0,0,0|0,1,1) e(0,4,4|5,1,1)\n"
                                          "9 + 7 = 16, max self 5");
}

TEST(a_diff_keeps_the_small_side_of_a_node_that_is_large_on_the_other)
{
    TEST_STORE(t);
    assert_ok(put(&t, "side=l", 1, "big 50\ngrew 1\ntiny;leaf 2\n"));
    assert_ok(put(&t, "side=r", 1, "big 50\ngrew 40\nwee 3\n"));
    assert_string_equal(diff_text(&t, 2),
                        "total(0,53,0|0,93,0)\n"
                        "big(0,50,50|0,50,50) grew(0,1,1|0,40,40) other(0,2,2|0,3,3)\n"
                        "53 + 93 = 146, max self 50");
}
