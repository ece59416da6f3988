#include "base/buf.h"
#include "base/clock.h"
#include "base/reader.h"
#include "support/test.h"

TEST(leb128_numbers_come_back_as_written)
{
    static const int64_t numbers[] = {0, 1, -1, 63, 64, -64, -65, 300, INT64_MAX, INT64_MIN};
    AUTO(buf_deinit) struct buf buf = {0};
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
        buf_sleb(&buf, numbers[i]);
        buf_uleb(&buf, (uint64_t)numbers[i]);
    }
    struct reader r = reader_of(buf.data, buf.len);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
        assert_int_equal(read_sleb(&r), numbers[i]);
        assert_int_equal(read_uleb(&r), numbers[i]);
    }
    assert_false(r.failed);
    assert_int_equal(reader_left(&r), 0);
}

TEST(a_failed_read_sticks_and_stays_at_the_fault)
{
    struct reader r = reader_of("\1\2\3", 3);
    assert_int_equal(read_u8(&r), 1);
    assert_int_equal(read_u32le(&r), 0);
    assert_int_equal(read_u8(&r), 0);
    assert_true(r.failed);
    assert_int_equal(r.pos, 1);
}

TEST(an_error_tells_each_attempt_then_the_remedy_on_one_line)
{
    struct pyro_error *cause = error_new(PYRO_ERROR_CORRUPT, "cut\nat byte %d", 96);
    AUTO(error_release)
    struct pyro_error *error = error_advise(error_wrap(cause, "reading %s", "a"), "copy it again");
    assert_string_equal(pyro_error_message(error), "reading a: cut at byte 96; copy it again");
    assert_int_equal(pyro_error_code(error), PYRO_ERROR_CORRUPT);
}

TEST(durations_are_read_as_go_spells_them)
{
    int64_t ns;
    assert_ok(duration_parse("1h30m", &ns));
    assert_int_equal(ns, 5400 * NS_PER_SEC);
    assert_ok(duration_parse("1.5ms", &ns));
    assert_int_equal(ns, 1500000);
    assert_error(duration_parse("10", &ns), "not a duration");
    assert_error(duration_parse("", &ns), "not a duration");
    assert_error(duration_parse("9999999999h", &ns), "too long");
}
