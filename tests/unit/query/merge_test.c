#include <inttypes.h>
#include <string.h>

#include "support/profiles.h"
#include "support/stores.h"
#include "support/test.h"

// Returns a line for each level, with "name(gap,total,self)" for each node.
static const char *levels(struct test_store *t, int64_t max_nodes)
{
    struct query query = query_of(t, "{}");
    struct flame_graph graph;
    assert_ok(query_flame_graph(t->store, &query, max_nodes, &t->arena, &graph));
    assert_string_equal(graph.names.items[0], "total");
    AUTO(buf_deinit) struct buf text = {0};
    for (size_t depth = 0; depth < graph.level_count; depth++) {
        const struct flame_level *level = &graph.levels[depth];
        for (const int64_t *node = level->values; node < level->values + level->len; node += 4)
            buf_printf(&text, "%s(%" PRId64 ",%" PRId64 ",%" PRId64 ")%c",
                       graph.names.items[node[3]], node[0], node[1], node[2],
                       node + 4 < level->values + level->len ? ' ' : '\n');
    }
    buf_printf(&text, "total %" PRId64 ", max self %" PRId64 ", %zu names", graph.total,
               graph.max_self, graph.names.len);
    return arena_strdup(&t->arena, buf_str(&text));
}

TEST(a_flame_graph_has_self_first_then_children_by_name)
{
    TEST_STORE(t);
    assert_ok(put(&t, "service_name=one", 1, "d;e 3\na;c 1\n"));
    assert_ok(put(&t, "service_name=two", 2, "a 2\na;b 3\nd 1\n"));
    assert_string_equal(levels(&t, 0), "total(0,10,0)\n"
                                       "a(0,6,2) d(0,4,1)\n"
                                       "b(2,3,3) c(0,1,1) e(1,3,3)\n"
                                       "total 10, max self 3, 6 names");
}

TEST(without_data_a_flame_graph_has_only_its_root)
{
    TEST_STORE(t);
    assert_string_equal(levels(&t, 0), "total(0,0,0)\ntotal 0, max self 0, 1 names");
}

TEST(small_nodes_collapse_into_other_but_the_function_table_still_has_them)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "a;z 10\na;b 1\na;c;d 2\n"));
    assert_string_equal(levels(&t, 2), "total(0,13,0)\n"
                                       "a(0,13,0)\n"
                                       "z(0,10,10) other(0,3,3)\n"
                                       "total 13, max self 10, 4 names");
    struct query query = query_of(&t, "{}");
    struct top_functions top;
    assert_ok(query_top_functions(t.store, &query, (struct top_options){2}, &t.arena, &top));
    assert_int_equal(top.len, 2);
    assert_int_equal(top.function_count, 5);
    assert_string_equal(top.items[1].name, "d");

    struct flame_graph graph;
    assert_error(query_flame_graph(t.store, &query, -1, &t.arena, &graph), "from 0 to 1048576");
    assert_error(query_flame_graph(t.store, &query, 1048577, &t.arena, &graph), "max_nodes");
}

TEST(recursion_counts_once_in_a_top_functions_total)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "main;walk;walk 3\nmain;walk 2\nmain;walk;leaf 1\n"));
    struct query query = query_of(&t, "{}");
    struct top_functions top;
    assert_ok(query_top_functions(t.store, &query, (struct top_options){0}, &t.arena, &top));
    assert_string_equal(top.items[0].name, "walk");
    assert_int_equal(top.items[0].self, 5);
    assert_int_equal(top.items[0].total, 6);
    assert_int_equal(top.total, 6);
}

TEST(sums_stop_at_the_largest_value)
{
    TEST_STORE(t);
    assert_ok(put(&t, "", 1, "a 9223372036854775807\nb 9223372036854775807\n"));
    assert_ok(put(&t, "", 2, "a 9223372036854775807\n"));
    assert_string_equal(merged(&t, "{}"), "a 9223372036854775807\nb 9223372036854775807\n");
    assert_non_null(strstr(levels(&t, 0), "total 9223372036854775807,"));
}

// One sample: an unnamed frame of libz, called from line `line` of a function inlined into main.
static void put_native(struct test_store *t, uint64_t loaded_at, uint32_t line)
{
    AUTO(profile_release) struct pyro_profile *p = folded("");
    struct mapping libz = {loaded_at, loaded_at + 0x1000, 0x3000,
                           profile_add_string(p, "/lib/libz.so.1"), profile_add_string(p, "ab12")};
    struct function inlined = {profile_add_string(p, "pack"), profile_add_string(p, "_Z4packv"),
                               profile_add_string(p, "pack.h"), 7};
    struct line lines[] = {
        {profile_add_function(p, inlined), line},
        {profile_add_function(p, (struct function){profile_add_string(p, "main")}), 3}};
    uint32_t stack[] = {
        profile_add_location(p, profile_add_mapping(p, libz), loaded_at + 0xa40, NULL, 0),
        profile_add_location(p, 0, 0, lines, 2)};
    profile_add_sample(p, profile_add_stack(p, stack, 2), 0, (int64_t[]){1});
    assert_ok(put_profile(t, "__name__=cpu", p));
}

TEST(a_flame_graph_merges_lines_and_load_addresses_and_shows_inlined_calls)
{
    TEST_STORE(t);
    put_native(&t, 0x7f0000000000, 10);
    put_native(&t, 0x7e0000000000, 11);
    assert_string_equal(levels(&t, 0), "total(0,2,0)\nmain(0,2,0)\npack(0,2,0)\n"
                                       "libz.so.1+0x3a40(0,2,2)\n"
                                       "total 2, max self 2, 4 names");
}

TEST(a_merged_profile_keeps_files_lines_build_ids_and_offsets)
{
    TEST_STORE(t);
    put_native(&t, 0x7f0000000000, 10);
    put_native(&t, 0x7f0000000000, 11);
    test_store_reopen(&t);
    put_native(&t, 0x7e0000000000, 10);
    struct query query = query_of(&t, "{}");
    query.profile_type = TEST_TYPE ":ignored";
    query.end_ms = test_now_ms;
    AUTO(profile_release) struct pyro_profile *p = NULL;
    assert_ok(query_profile(t.store, &query, &p));

    assert_int_equal(p->time_ns, test_now_ms * 1000000);
    assert_string_equal(profile_string(p, p->types.items[0].unit), "count");
    assert_int_equal(profile_sample_count(p), 2);
    assert_int_equal(profile_values(p, 0)[0], 2);
    size_t depth;
    const uint32_t *stack = profile_stack(p, profile_sample(p, 0)->stack, &depth);
    assert_int_equal(depth, 2);
    const struct location *leaf = profile_location(p, stack[0]);
    const struct mapping *mapping = profile_mapping(p, leaf->mapping);
    assert_string_equal(profile_string(p, mapping->file), "/lib/libz.so.1");
    assert_string_equal(profile_string(p, mapping->build_id), "ab12");
    assert_int_equal(location_file_offset(leaf, mapping), 0x3a40);
    const struct line *line = profile_location(p, stack[1])->lines;
    const struct function *function = profile_function(p, line->function);
    assert_int_equal(line->line, 10);
    assert_int_equal(function->start_line, 7);
    assert_string_equal(profile_string(p, function->file), "pack.h");
    assert_string_equal(profile_string(p, function->system_name), "_Z4packv");
}
