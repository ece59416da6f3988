#include "format/yaml.h"

#include <string.h>

#include "base/buf.h"
#include "support/test.h"

static void write_node(const struct yaml_node *node, struct buf *out) // NOLINT(misc-no-recursion)
{
    if (node->kind == YAML_NULL || node->kind == YAML_TEXT) {
        buf_printf(out, node->kind == YAML_NULL ? "~%s" : "'%s'", node->text);
        return;
    }
    buf_puts(out, node->kind == YAML_MAP ? "{" : "[");
    for (size_t i = 0; i < node->len; i++) {
        buf_puts(out, i ? " " : "");
        if (node->kind == YAML_MAP)
            buf_printf(out, "%s:", node->keys[i]->text);
        write_node(node->items[i], out);
    }
    buf_puts(out, node->kind == YAML_MAP ? "}" : "]");
}

static void expect_bytes(const char *data, size_t len, const char *expected)
{
    AUTO(arena_deinit) struct arena arena = {0};
    AUTO(buf_deinit) struct buf text = {0};
    const struct yaml_node *root;
    assert_ok(yaml_read(data, len, &arena, &root));
    write_node(root, &text);
    assert_string_equal(buf_str(&text), expected);
}

static void expect_tree(const char *yaml, const char *expected)
{
    expect_bytes(yaml, strlen(yaml), expected);
}

static struct pyro_error *read_only(const char *yaml)
{
    AUTO(arena_deinit) struct arena arena = {0};
    const struct yaml_node *root;
    return yaml_read(yaml, strlen(yaml), &arena, &root);
}

TEST(yaml_scalars_stay_as_they_were_written)
{
    expect_tree("a: 1.10\nb: true\nc: 010\nd: 'null'\ne:\nf: null\ng: \"\"\nh: [x, {y: ~}]",
                "{a:'1.10' b:'true' c:'010' d:'null' e:~ f:~ g:'' h:['x' {y:~}]}");
    expect_tree("", "~");
    expect_tree("# nothing\n", "~");
    expect_tree("---\na: b\n---\n", "{a:'b'}");
}

TEST(yaml_nodes_know_their_lines)
{
    AUTO(arena_deinit) struct arena arena = {0};
    const char *yaml = "# one\r\n\r\na:\r\n  - b\r\n  - c\r\n";
    const struct yaml_node *root;
    assert_ok(yaml_read(yaml, strlen(yaml), &arena, &root));
    assert_int_equal(root->keys[0]->line, 3);
    assert_error(yaml_expect(yaml_get(root, "a")->items[1], YAML_MAP, "it"),
                 "line 5: it must be a map of keys and values, not a single value");
    assert_null(yaml_get(root, "b"));
}

TEST(yaml_reads_the_same_however_the_file_was_saved)
{
    expect_tree("\xef\xbb\xbf- a\r\n- b", "['a' 'b']");
    expect_tree("- a\r- b\r", "['a' 'b']");
    expect_tree("- a\n\t\n\t# note\n- b\t\n", "['a' 'b']");
    expect_bytes("\xff\xfe-\0 \0\xe9\0\r\0\n\0", 12, "['\xc3\xa9']");
}

TEST(yaml_merges_yield_to_own_keys_and_to_earlier_sources)
{
    expect_tree("- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {<<: [*a, *b], x: 3}",
                "[{x:'1' y:'1'} {y:'2' z:'2'} {x:'3' y:'1' z:'2'}]");
}

TEST(yaml_faults_name_their_line)
{
    assert_error(read_only("a: 1\nb: 2\na: 3"), "line 3: the key \"a\" is given twice");
    assert_error(read_only("a:\n\tb: 2"), "line 2 is indented with a tab");
    assert_error(read_only("a:\n  b: 1\n\tc: 2"), "line 3 is indented with a tab");
    assert_error(read_only("- x:\xc2\xa0y\n  z: 1"), "line 1 has a no-break space");
    assert_error(read_only("x:\n\xc2\xa0y: 1"), "line 2 has a no-break space");
    assert_error(read_only("```yaml\na: 1\n```"), "line 1 is Markdown's");
    assert_error(read_only("a: 'open\nb: 2\nc: 3"), "that began on line 1");
    assert_error(read_only("a: 1\nb: *c"), "line 2: this alias names no anchor");
    assert_error(read_only("a: &a [*a]"), "line 1: this alias names no anchor");
    assert_error(read_only("a: 1\n---\nb: 2"), "line 3 begins a second document");
    assert_error(read_only("a: 1\nb: \"\\0\""), "line 2: a value holds a NUL");
    assert_error(read_only("a: 1\nb: \x1b"), "line 2: control characters");
    assert_error(read_only("a: 1\nb: \xe9"), "line 2 is not valid UTF-8");
    assert_error(read_only("[a]: 1"), "line 1: a key must be text");
    assert_error(read_only("<<: a"), "line 1: << takes a map");
}

TEST(yaml_bounds_nesting_and_aliases)
{
    AUTO(buf_deinit) struct buf deep = {0}, wide = {0}, chain = {0};
    buf_puts(&wide, "- &a0 x\n");
    buf_puts(&chain, "- &a0 x\n");
    for (int i = 0; i < 100; i++) {
        buf_puts(&deep, "[");
        buf_printf(&wide, "- &a%d [*a%d, *a%d, *a%d]\n", i + 1, i, i, i);
        buf_printf(&chain, "- &a%d [*a%d]\n", i + 1, i);
    }
    assert_error(read_only(buf_str(&deep)), "more than 64 levels");
    assert_error(read_only(buf_str(&wide)), "line 13: aliases expand");
    assert_error(read_only(buf_str(&chain)), "aliases expand");
}
