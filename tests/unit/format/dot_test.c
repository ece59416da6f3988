#include "format/dot.h"

#include <string.h>

#include "support/profiles.h"
#include "support/test.h"

static void write_dot(const char *stacks, size_t max_functions, struct buf *out)
{
    AUTO(profile_release) struct pyro_profile *profile = folded(stacks);
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    assert_ok(call_tree_of_profile(&tree, profile, 0));
    assert_ok(dot_write(&tree, &(struct dot_options){"samples", "count", max_functions}, out));
}

static void assert_has(struct buf *text, const char *part)
{
    if (!strstr(buf_str(text), part))
        fail_msg("%s is not in %s", part, buf_str(text));
}

TEST(a_call_graph_counts_a_recursive_call_once_in_a_stack)
{
    AUTO(buf_deinit) struct buf dot = {0};
    write_dot("a;b;a;b;b 6\na 2\n", 10, &dot);
    assert_has(&dot, "N1 [label=\"b\\n6 (75.00%)\\nof 6 (75.00%)\"");
    assert_has(&dot, "N2 [label=\"a\\n2 (25.00%)\\nof 8 (100.00%)\"");
    assert_has(&dot, "N2 -> N1 [label=\" 6\" penwidth=4]\nN1 -> N2 [label=\" 6\" penwidth=4]\n}\n");
}

TEST(a_small_call_graph_keeps_the_hot_leaf_and_passes_over_its_callers)
{
    AUTO(buf_deinit) struct buf dot = {0};
    write_dot("a;b;c;d;hot 9\na;b;c;d 1\n", 2, &dot);
    assert_has(&dot, "Showing 2 of 5 functions");
    assert_has(&dot, "N1 [label=\"hot\\n");
    assert_has(&dot, "N2 -> N1 [label=\" 9\" penwidth=5 style=dotted]");
}

TEST(a_name_cannot_break_out_of_its_box)
{
    AUTO(buf_deinit) struct buf dot = {0};
    write_dot("say\"hi\"&lt\\N\\ 1\n", 1, &dot);
    assert_has(&dot, "[label=\"say\\\"hi\\\"&amp;lt\\\\N\\\\\\n1 ");
}
