#include "base/base64.h"

#include <string.h>

#include "support/test.h"

TEST(base64_round_trips_every_length_of_tail)
{
    static const char *const pairs[][2] = {
        {"", ""}, {"p", "cA=="}, {"py", "cHk="}, {"pyr", "cHly"}, {"pyro\xfb\xff", "cHlyb/v/"}};
    for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
        AUTO(buf_deinit) struct buf text = {0}, bytes = {0};
        base64_encode(pairs[i][0], strlen(pairs[i][0]), &text);
        assert_string_equal(buf_str(&text), pairs[i][1]);
        assert_true(base64_decode(pairs[i][1], &bytes));
        assert_string_equal(buf_str(&bytes), pairs[i][0]);
    }
}

TEST(base64_reads_the_url_alphabet_without_padding)
{
    AUTO(buf_deinit) struct buf bytes = {0};
    assert_true(base64_decode("-_8", &bytes));
    assert_string_equal(buf_str(&bytes), "\xfb\xff");
}

TEST(base64_refuses_stray_characters_and_wrong_padding)
{
    static const char *const texts[] = {"c", "cA=", "cHly=", "cH y", "cA==cA=="};
    AUTO(buf_deinit) struct buf bytes = {0};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        assert_false(base64_decode(texts[i], &bytes));
}
