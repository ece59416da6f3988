#include <inttypes.h>

#include "base/buf.h"
#include "profile/function_table.h"
#include "profile/value_text.h"
#include "support/profiles.h"
#include "support/test.h"

static void tree_of(struct call_tree *tree, const char *text)
{
    AUTO(profile_release) struct pyro_profile *profile = folded(text);
    assert_ok(call_tree_of_profile(tree, profile, 0));
}

// Each node is "parent>name self/total".
static void assert_nodes(const struct call_tree *tree, const char *expected)
{
    AUTO(buf_deinit) struct buf text = {0};
    vec_each (node, &tree->nodes) {
        const struct call_node *parent = &tree->nodes.items[node->parent];
        if (node != parent) {
            assert_int_equal(node->depth, parent->depth + 1);
            buf_printf(&text, ", %s>", call_tree_name(tree, parent->name));
        }
        buf_printf(&text, "%s %" PRId64 "/%" PRId64, call_tree_name(tree, node->name), node->self,
                   node->total);
    }
    assert_string_equal(buf_str(&text), expected);
}

TEST(a_tree_is_in_preorder_with_siblings_in_byte_order)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    tree_of(&tree, "é 1\nd 4\na;c 1\na 2\na;b 3\nZ 1\nidle 0\n");
    assert_nodes(&tree, "total 0/12, total>Z 1/1, total>a 2/6, a>b 3/3, a>c 1/1, total>d 4/4, "
                        "total>é 1/1");
}

TEST(paths_without_a_positive_value_leave_only_the_root)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    assert_ok(call_tree_init(&tree));
    uint32_t path[] = {call_tree_add_name(&tree, "a", 1), call_tree_add_name(&tree, "b", 1)};
    call_tree_add_path(&tree, path, 2, 0);
    call_tree_add_path(&tree, path, 1, -4);
    assert_ok(call_tree_finish(&tree));
    assert_nodes(&tree, "total 0/0");
}

TEST(trimming_gathers_small_children_into_a_last_leaf)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    tree_of(&tree, "a;b;x 1\na;c 2\na;z 9\nq 1\nz 8\n");
    assert_ok(call_tree_trim(&tree, 3));
    assert_nodes(&tree, "total 0/21, total>a 0/12, a>z 9/9, a>other 3/3, total>z 8/8, "
                        "total>other 1/1");
}

TEST(trimming_keeps_ties)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    tree_of(&tree, "a 2\nb 2\nc 2\nd 1\n");
    assert_ok(call_tree_trim(&tree, 1));
    assert_nodes(&tree, "total 0/7, total>a 2/2, total>b 2/2, total>c 2/2, total>other 1/1");
}

TEST(a_function_named_other_joins_the_trimmed_leaf)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    tree_of(&tree, "other;deep 9\nz 9\nsmall 1\n");
    assert_ok(call_tree_trim(&tree, 3));
    assert_nodes(&tree, "total 0/19, total>z 9/9, total>other 10/10");
}

TEST(a_tree_half_a_million_deep_needs_no_call_stack)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    assert_ok(call_tree_init(&tree));
    uint32_t name = call_tree_add_name(&tree, "f", 1), node = CALL_TREE_ROOT;
    for (int depth = 0; depth < 500000; depth++) {
        node = call_tree_add_child(&tree, node, name);
        call_tree_add_self(&tree, node, 1);
    }
    assert_ok(call_tree_finish(&tree));
    assert_ok(call_tree_trim(&tree, 2));
    assert_nodes(&tree, "total 0/500000, total>f 1/500000, f>f 1/499999, f>other 499998/499998");
}

TEST(recursion_counts_once_in_a_functions_total)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    tree_of(&tree, "main;walk;visit;walk 3\nmain;walk 2\ntotal;walk 1\n");
    AUTO(function_table_deinit) struct function_table table = {0};
    assert_ok(function_table_init(&table, &tree));

    AUTO(buf_deinit) struct buf text = {0};
    vec_each (row, &table.rows)
        buf_printf(&text, "%s %" PRId64 "/%" PRId64 "\n", row->name, row->self, row->total);
    assert_string_equal(buf_str(&text), "walk 6/6\nmain 0/5\nvisit 0/3\ntotal 0/1\n");
    assert_int_equal(table.total, 6);
}

TEST(values_are_spelled_in_a_unit_that_suits_their_size)
{
    assert_string_equal(value_text(0, "nanoseconds").text, "0 ns");
    assert_string_equal(value_text(12340000, "nanoseconds").text, "12.3 ms");
    assert_string_equal(value_text(999999, "microseconds").text, "1.00 s");
    assert_string_equal(value_text(-90, "seconds").text, "-1.50 min");
    assert_string_equal(value_text(7 << 19, "bytes").text, "3.50 MiB");
    assert_string_equal(value_text(-123456, "count").text, "-123,456");
    assert_string_equal(value_text(INT64_MAX, "count").text, "9,223,372,036,854,775,807");
    assert_string_equal(value_text(1500000, UNIT_MILLIONTHS).text, "1.5");
}
