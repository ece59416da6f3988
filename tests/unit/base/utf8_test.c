#include <string.h>

#include "base/utf8.h"
#include "support/test.h"

TEST(utf8_of_every_length_is_valid_and_can_be_written)
{
    AUTO(buf_deinit) struct buf text = {0};
    const uint32_t characters[] = {'a', 0xe9, 0x65e5, 0x1f525};
    for (size_t i = 0; i < ARRAY_LEN(characters); i++)
        utf8_append(&text, characters[i]);
    assert_string_equal(buf_str(&text), "aé日🔥");
    assert_true(utf8_valid(text.data, text.len));
    assert_int_equal(utf8_valid_prefix(text.data, text.len - 1), 6);
}

TEST(overlong_forms_surrogates_and_nul_are_not_utf8)
{
    const char *bad[] = {"\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\x80"};
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_int_equal(utf8_valid_prefix(bad[i], strlen(bad[i])), 0);
    assert_int_equal(utf8_valid_prefix("abcde\0ghijk", 11), 5);
}

TEST(repair_replaces_only_the_invalid_bytes)
{
    AUTO(buf_deinit) struct buf text = {0};
    utf8_repair(&text, "caf\xe9 é\xff", 8);
    assert_string_equal(buf_str(&text), "caf\ufffd é\ufffd");
}
