#include <string.h>

#include "format/gzip.h"
#include "support/test.h"

static void add_member(struct buf *packed, char letter, size_t count)
{
    AUTO_FREE char *text = malloc(count + 1);
    assert_non_null(text);
    memset(text, letter, count);
    assert_ok(gzip_compress(text, count, packed));
}

TEST(gzip_members_are_joined_and_padding_is_ignored)
{
    AUTO(buf_deinit) struct buf packed = {0};
    add_member(&packed, 'a', 100000);
    add_member(&packed, 'b', 0);
    add_member(&packed, 'c', 2);
    buf_u64le(&packed, 0);
    assert_true(gzip_detect(packed.data, packed.len));

    AUTO(buf_deinit) struct buf text = {0};
    assert_ok(gzip_decompress(packed.data, packed.len, 100002, &text));
    assert_int_equal(text.len, 100002);
    assert_string_equal(buf_str(&text) + 99999, "acc");
}

TEST(inflating_stops_at_the_limit_without_allocating_the_stated_size)
{
    AUTO(buf_deinit) struct buf packed = {0};
    add_member(&packed, 'a', 600);
    add_member(&packed, 'a', 8 << 20);
    AUTO(buf_deinit) struct buf text = {0};
    assert_error(gzip_decompress(packed.data, packed.len, 1000, &text), "larger than 1000 bytes");
    assert_in_range(text.cap, 0, 2000);
}

TEST(gzip_that_is_cut_anywhere_or_fails_its_checksum_is_corrupt)
{
    AUTO(buf_deinit) struct buf packed = {0};
    add_member(&packed, 'a', 5000);
    AUTO(buf_deinit) struct buf text = {0};
    for (size_t len = 0; len < packed.len; len++)
        assert_error(gzip_decompress(packed.data, len, 1 << 20, &text), "damaged or truncated");
    packed.data[packed.len - 6] ^= 1;
    assert_error(gzip_decompress(packed.data, packed.len, 1 << 20, &text), "damaged");
}
