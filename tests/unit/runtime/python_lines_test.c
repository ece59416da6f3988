// Each table is what that version compiles this into, with 200 empty lines before the last:
//
//     def f(a):
//       return g(
//         a)+(
//      h())
#include "runtime/python/lines.h"

#include "support/test.h"

#define TABLE(bytes) reader_of(bytes, sizeof(bytes) - 1)

/** `starts` are those of dis.findlinestarts(), as pairs of position and line. */
static void assert_lines(struct reader table, unsigned minor, const uint32_t *starts, size_t len)
{
    AUTO(arena_deinit) struct arena arena = {0};
    const struct python_lines *lines = python_lines_decode(table, minor, 1, &arena);
    assert_non_null(lines);
    for (size_t at = 0; at < len; at += 2) {
        assert_int_equal(python_lines_find(lines, starts[at]), starts[at + 1]);
        if (at)
            assert_int_equal(python_lines_find(lines, starts[at] - 2), starts[at - 1]);
    }
}

static const uint32_t old_starts[] = {0, 2, 2, 3, 4, 2, 6, 204, 10, 2};

TEST(python_3_9_lines_go_back_and_take_long_steps)
{
    assert_lines(TABLE("\x00\x01\x02\x01\x02\xff\x02\x7f\x00\x4b\x04\x80\x00\xb6"), 9, old_starts,
                 ARRAY_LEN(old_starts));
}

TEST(python_3_10_lines_go_back_and_take_long_steps)
{
    assert_lines(TABLE("\x02\x01\x02\x01\x02\xff\x00\x7f\x04\x4b\x00\x81\x04\xb5"), 10, old_starts,
                 ARRAY_LEN(old_starts));
}

TEST(python_3_14_lines_go_back_and_take_long_steps)
{
    static const uint32_t starts[] = {0, 1, 2, 2, 12, 3, 14, 2, 22, 204, 40, 2};
    assert_lines(
        TABLE("\x80\x00\xdc\x09\x0a\xd8\x04\x05\xf3\x03\x01\x0a\x07\xf4\x54\x06\x00\x02\x03"
              "\x83\x13\xf5\x55\x06\x4a\x03\x0a\x06\xf0\x00\x4a\x03\x03\x06"),
        14, starts, ARRAY_LEN(starts));
}

TEST(python_code_with_no_line_gets_the_line_before)
{
    static const uint32_t starts[] = {0, 2, 2, 2, 4, 3};
    assert_lines(TABLE("\x02\x01\x02\x80\x02\x01"), 10, starts, ARRAY_LEN(starts));
    assert_lines(TABLE("\xe8\x02\xf8\xe8\x02"), 11, starts, ARRAY_LEN(starts));
}
