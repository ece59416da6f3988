#include <string.h>

#include "format/folded.h"
#include "support/profiles.h"
#include "support/test.h"

static void assert_bytes_read_as(const char *bytes, size_t len, const char *expected)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(folded_read(bytes, len, &profile));
    assert_string_equal(folded_text(profile, 0), expected);
}
#define assert_reads_as(literal, expected)                                                         \
    assert_bytes_read_as(literal, sizeof(literal) - 1, expected)

static struct pyro_error *fault_in(const char *text)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    return folded_read(text, strlen(text), &profile);
}

TEST(equal_folded_stacks_are_summed_and_sorted)
{
    assert_reads_as("b 1\na;b 2\na 3\na;b 4\n", "a 3\na;b 6\nb 1\n");
    assert_reads_as("", "");
}

TEST(a_folded_line_splits_at_its_last_space)
{
    assert_reads_as("main;f(int a, int b) const 2\nworker 7 3\n日本語 1\n",
                    "main;f(int a, int b) const 2\nworker 7 3\n日本語 1\n");
}

TEST(folded_text_reads_the_same_however_it_was_saved)
{
    const char *clean = "a;b 3\nc 1\n";
    assert_reads_as("\ufeffa;b 3\r\nc 1", clean);
    assert_reads_as("a;b 3\rc 1\r", clean);
    assert_reads_as("# made in 2024\n\n  a; b\t3  \n#note\n// run 2\nc   1\n\x1a", clean);
    assert_reads_as("a;b; 3.0\n\ufeffc 1e0\n", clean);
    assert_reads_as("\xff\xfe\x3d\xd8\x25\xdd \0002\0", "🔥 2\n");
    assert_reads_as("\0a\0 \0002\0\n", "a 2\n");
}

TEST(fractional_counts_are_kept_to_six_places_and_lose_no_weight)
{
    assert_reads_as("a 3\nb 0.25\nb 1.5e-1\n#c 1.5\n", "#c 1.500000\na 3\nb 0.400000\n");
    assert_reads_as("a 0.3333333333\nb 0.3333333333\nc 0.3333333333\n",
                    "a 0.333333\nb 0.333334\nc 0.333333\n");
    assert_reads_as("a 1.125\nb 2.000\n", "a 1.125000\nb 2\n");
    assert_reads_as("a 1.125\nb 2\nc 0.5\n", "a 1.125000\nb 2\nc 0.500000\n");
}

TEST(each_of_the_lines_format_is_one_sample)
{
    const char text[] = "\ufeff# run 2\r\na;b\r\n\r\n a; b \r\n#note\r\n#c;worker 7";
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(lines_read(text, sizeof text - 1, &profile));
    assert_string_equal(folded_text(profile, 0), "#c;worker 7 1\na;b 2\n");
}

TEST(empty_frames_and_stacks_keep_their_counts)
{
    assert_reads_as("a;;b 2\n 3\n", "[unknown] 3\na;[unknown];b 2\n");
}

TEST(a_name_may_begin_with_a_hash)
{
    assert_reads_as("#private;f 2\n", "#private;f 2\n");
}

TEST(a_folded_line_may_be_megabytes_long)
{
    AUTO(buf_deinit) struct buf text = {0};
    for (int i = 0; i < 200000; i++)
        buf_puts(&text, "function;");
    buf_puts(&text, "leaf 9223372036854775807\n");
    assert_bytes_read_as(buf_str(&text), text.len, buf_str(&text));
}

TEST(a_folded_line_that_cannot_be_read_exactly_is_named)
{
    assert_error(fault_in("a 1\r\nb\r\n"), "line 2: \"b\" has no count");
    assert_error(fault_in("a 1\n\nb 1,234\n"), "line 3: \"1,234\" is not a count");
    assert_error(fault_in("a 0x10\n"), "is not a count");
    assert_error(
        fault_in("a namespace::with_a_name_longer_than_any_number_could_be::and_no_count\n"),
        "is not a count");
    assert_error(fault_in("a nan\n"), "is not a count");
    assert_error(fault_in("a 1e-9\n"), "line 1: \"1e-9\" is too small a count");
    assert_error(fault_in("a 56\nb 2.000\n"), "line 2: \"2.000\" may or may not be thousands");
    assert_error(fault_in("a 1e13\nb 0.5\n"), "line 2: \"0.5\" has a fraction, for which");
    assert_error(fault_in("a 0.5\nb 1e13\n"), "line 2: \"1e13\" is too large");
    assert_error(fault_in("#private;f 1,5\n"), "is not a count");
    assert_error(fault_in("a -1\n"), "negative");
    assert_error(fault_in("a 9223372036854775808\n"), "too large");
    assert_error(fault_in("a 1\ncaf\xe9 1\n"), "line 2 is not valid UTF-8");
    assert_error(fault_in("\xff\xfe\x3d\xd8\x3d\xd8"), "line 1 is not valid UTF-16");
    assert_error(fault_in("a 1 2\nb 3 4\nc 5 6\n"), "two counts");
}

TEST(writing_replaces_what_would_split_a_frame_or_hide_a_line)
{
    AUTO(profile_release) struct pyro_profile *profile = folded("");
    uint32_t stack[] = {profile_add_named_location(profile, "f<[u8; 4]>\n\xff", 12),
                        profile_add_named_location(profile, "# root", 6)};
    profile_add_sample(profile, profile_add_stack(profile, stack, 2), 0, &(int64_t){2});
    assert_string_equal(folded_text(profile, 0), "_# root;f<[u8: 4]> \ufffd 2\n");
}
