#include "base/buf.h"
#include "base/clock.h"
#include "server/app_name.h"
#include "server/time_param.h"
#include "support/test.h"

#define NOW (1700000000 * NS_PER_SEC)
#define DAY INT64_C(86400)

static struct pyro_error *name_reads_as(const char *text, const char *expected)
{
    AUTO(app_name_deinit) struct app_name name = {0};
    TRY(app_name_parse(text, &name));
    AUTO(buf_deinit) struct buf shown = {0};
    buf_puts(&shown, name.app);
    vec_each (label, &name.labels)
        buf_printf(&shown, "|%s=%s", label->name, label->value);
    assert_string_equal(buf_str(&shown), expected);
    return NULL;
}

TEST(a_names_braces_are_optional_and_its_parts_are_trimmed)
{
    assert_ok(name_reads_as("a/b-c_d.cpu", "a/b-c_d.cpu"));
    assert_ok(name_reads_as("app{}", "app"));
    assert_ok(name_reads_as(" app { a.b = x y , c=\"=é{ ,}", "app|a.b=x y|c=\"=é{"));
}

TEST(a_repeated_label_keeps_its_last_value_and_an_unterminated_one_is_lost)
{
    assert_ok(name_reads_as("app{a=1,b=2,a=3}", "app|a=3|b=2"));
    assert_ok(name_reads_as("app{a=1,b=2", "app|a=1"));
}

TEST(reserved_labels_are_dropped_but_for_the_name_and_the_session)
{
    assert_ok(name_reads_as("{__name__=other,__x=1,__session_id__=7}", "other|__session_id__=7"));
}

TEST(names_may_be_in_any_script_and_a_stray_word_is_passed_over)
{
    assert_ok(name_reads_as("my 店{a-b/c=1,stray, größe=2}", "my 店|a-b/c=1|größe=2"));
}

TEST(a_bad_name_says_which_part_is_wrong)
{
    assert_error(name_reads_as("{a=1}", ""), "application name is empty");
    assert_error(name_reads_as("app,a=1}", ""), "\"app,a=1}\" holds a }");
    assert_error(name_reads_as("a\nb", ""), "control character");
}

TEST(the_number_of_digits_gives_a_times_unit)
{
    assert_int_equal(time_param_parse("1,700_000 000", 0), NOW);
    assert_int_equal(time_param_parse("1700000000001", 0), NOW + NS_PER_MS);
    assert_int_equal(time_param_parse("1700000000000001", 0), NOW + NS_PER_US);
    assert_int_equal(time_param_parse("1700000000000000001", 0), NOW + 1);
}

TEST(eight_digits_are_a_date_only_if_there_is_such_a_day)
{
    assert_int_equal(time_param_parse("20240229", 0), 1709164800 * NS_PER_SEC);
    assert_int_equal(time_param_parse("20230229", 0), 20230229 * NS_PER_SEC);
    assert_int_equal(time_param_parse("19000101", 0), 19000101 * NS_PER_SEC);
}

TEST(other_times_are_offsets_from_now)
{
    static const struct {
        const char *text;
        int64_t seconds;
    } cases[] = {{"", 0},
                 {"now", 0},
                 {"now-1h30m", -5400},
                 {"now+2days", 2 * DAY},
                 {"-1mon1M1min1sec", -60 * DAY - 61},
                 {"now-1y1w", -372 * DAY},
                 {"now-5parsecs3s", -3}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_int_equal(time_param_parse(cases[i].text, NOW), NOW + cases[i].seconds * NS_PER_SEC);
}

TEST(a_huge_time_stops_at_the_end_of_the_range)
{
    assert_int_equal(time_param_parse("99999999999999999999999", 0), INT64_MAX);
    assert_int_equal(time_param_parse("now+99999999999999999999y", NOW), INT64_MAX);
}
