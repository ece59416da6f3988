#include <string.h>

#include "format/format.h"
#include "format/tree.h"
#include "support/profiles.h"
#include "support/test.h"

#define BYTES(literal) literal, sizeof(literal) - 1

typedef struct pyro_error *reader(const void *data, size_t len, struct pyro_profile **out);

static void assert_reads_as(reader *read, const void *data, size_t len, const char *expected)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(read(data, len, &profile));
    assert_string_equal(folded_text(profile, 0), expected);
}

static struct pyro_error *fault_in(reader *read, const void *data, size_t len)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    return read(data, len, &profile);
}

static void write_as(enum profile_format format, const char *stacks, struct buf *out)
{
    AUTO(profile_release) struct pyro_profile *profile = folded(stacks);
    assert_ok(format_write(profile, format, NULL, out));
}

#define TREE "\0\0\1\1m\0\2\1f\5\0\2go\254\2\0"
#define TRIE "\0\0\1\3m;f\0\2\1a\5\0\1b\7\0"

TEST(a_tree_has_a_frame_in_each_node_and_a_trie_a_piece_of_a_line)
{
    assert_reads_as(tree_read, BYTES(TREE), "m;f 5\nm;go 300\n");
    assert_reads_as(trie_read, BYTES(TRIE), "m;fa 5\nm;fb 7\n");
    assert_reads_as(tree_read, NULL, 0, "");
    assert_reads_as(trie_read, NULL, 0, "");
}

TEST(trees_and_tries_are_written_in_the_same_layout)
{
    AUTO(buf_deinit) struct buf out = {0};
    write_as(PROFILE_FORMAT_TREE, "m;go 300\nm;f 5\n", &out);
    write_as(PROFILE_FORMAT_TRIE, "m;fb 7\nm;fa 5\n", &out);
    write_as(PROFILE_FORMAT_TREE, "", &out);
    write_as(PROFILE_FORMAT_TRIE, "", &out);
    assert_int_equal(out.len, sizeof(TREE TRIE) - 1);
    assert_memory_equal(out.data, TREE TRIE, out.len);
}

TEST(a_round_trip_through_either_keeps_stacks_that_begin_alike)
{
    const char *stacks = "a 1\na;b 2\na;b;c 3\na;bc 4\na b 5\na.c;d 6\nè;x 7\né;x 8\n";
    AUTO(buf_deinit) struct buf tree = {0}, trie = {0};
    write_as(PROFILE_FORMAT_TREE, stacks, &tree);
    write_as(PROFILE_FORMAT_TRIE, stacks, &trie);
    assert_reads_as(format_read, tree.data, tree.len, stacks);
    assert_reads_as(format_read, trie.data, trie.len, stacks);
}

TEST(equal_siblings_merge_and_odd_names_keep_their_counts)
{
    assert_reads_as(tree_read, BYTES("\0\1\3\1a\2\0\1a\3\0\2\xff\0\4\0"),
                    "[unknown] 1\na 5\n\ufffd\ufffd 4\n");
    assert_reads_as(trie_read, BYTES("\0\0\1\2a;\1\1\2;b\2\0"), "a 1\na;[unknown];b 2\n");
}

TEST(the_content_tells_a_tree_from_a_trie_or_says_that_it_cannot)
{
    assert_int_equal(tree_guess(BYTES(TRIE)), IS_TRIE);
    assert_int_equal(tree_guess(BYTES(TREE)), LIKELY_TREE);
    assert_int_equal(tree_guess(BYTES("\0\0\1\1a\0\1\1b\1\0")), IS_TREE);
    assert_error(fault_in(format_read, BYTES("\0\0\1\2a;\0\1\1b\1\0")), "a tree or a trie");
}

TEST(a_damaged_tree_or_trie_is_refused_with_the_byte)
{
    for (size_t len = 1; len < sizeof TREE - 1; len++) {
        assert_error(fault_in(tree_read, TREE, len), "is cut short");
        assert_error(fault_in(trie_read, TREE, len), "is cut short");
    }
    assert_error(fault_in(tree_read, BYTES(TREE "\n")), "byte 17 is after the last node");
    assert_error(fault_in(trie_read, BYTES("\0\377\377\377\377\377\377\377\377\377\1\0")),
                 "byte 0 has too large a value");
}

// Each node is the only child of the one before.
static void write_chain(struct buf *out, const char *name, size_t length, uint8_t inner_value)
{
    buf_append(out, "\0\0\1", 3);
    for (size_t i = 1; i <= length; i++) {
        buf_uleb(out, strlen(name));
        buf_puts(out, name);
        buf_append(out, (uint8_t[]){i < length ? inner_value : 1, i < length}, 2);
    }
}

TEST(a_tree_may_be_deep_but_may_not_stand_for_the_square_of_its_size)
{
    AUTO(buf_deinit) struct buf deep = {0}, stacks = {0}, names = {0};
    write_chain(&deep, "f", 300000, 0);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(tree_read(deep.data, deep.len, &profile));
    assert_int_equal(strlen(folded_text(profile, 0)), 2 * 300000 + 2);

    write_chain(&stacks, "f;", 5000, 1);
    assert_error(fault_in(tree_read, stacks.data, stacks.len), "far more frames");
    assert_error(fault_in(trie_read, stacks.data, stacks.len), "far more frames");
    write_chain(&names, "a_name_that_never_ends", 5000, 1);
    assert_error(fault_in(trie_read, names.data, names.len), "far more names");
}

TEST(padding_does_not_let_a_trie_fill_memory_with_stacks_or_names)
{
    AUTO(buf_deinit) struct buf stacks = {0}, names = {0}, deep = {0};
    write_chain(&stacks, "f;", 7000, 1);
    write_chain(&names, "a_name_that_never_ends", 3000, 1);
    static const uint8_t padding[4 << 20];
    buf_append(&stacks, padding, sizeof padding);
    buf_append(&names, padding, sizeof padding);
    assert_error(fault_in(trie_read, stacks.data, stacks.len), "far more frames");
    assert_error(fault_in(trie_read, names.data, names.len), "far more names");

    write_chain(&deep, ";;;;;;;;;;;;;;;;", 70000, 0);
    assert_error(fault_in(trie_read, deep.data, deep.len), "more than 1048576 frames");
}
