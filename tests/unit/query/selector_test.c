#include "query/selector.h"

#include <string.h>

#include "support/test.h"

static const struct series_label LABELS[] = {
    {"__name__", "cpu"},
    {"__profile_type__", "cpu:a:b::"},
    {"otel.scope", "é\"\n"},
    {"pod", "api-12"},
    {"slow", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!b"},
};

static struct pyro_error *try_match(const char *text, bool *out)
{
    AUTO(selector_deinit) struct selector selector = {0};
    TRY(selector_parse(&selector, text));
    return selector_matches(&selector, (struct series_labels){LABELS, ARRAY_LEN(LABELS)}, out);
}

static bool matches(const char *text)
{
    bool is_match = false;
    assert_ok(try_match(text, &is_match));
    return is_match;
}

static struct pyro_error *error_of(const char *text)
{
    bool is_match;
    return try_match(text, &is_match);
}

TEST(empty_selectors_spaces_and_a_trailing_comma_are_valid)
{
    assert_true(matches(""));
    assert_true(matches("{}"));
    assert_true(matches(" { pod = \"api-12\" ,\n} "));
}

TEST(all_matchers_must_hold)
{
    assert_true(matches("{pod=\"api-12\",pod!=\"api\",pod=~\"api.*\",pod!~\"db.*\"}"));
    assert_false(matches("{pod=\"api-12\",pod=\"api\"}"));
    assert_false(matches("{pod!=\"api-12\"}"));
    assert_false(matches("{pod!~\"api.*\"}"));
}

TEST(a_missing_label_equals_the_empty_string)
{
    assert_true(matches("{zone=\"\",zone!=\"a\",zone=~\".*\",zone!~\".+\"}"));
    assert_false(matches("{zone!=\"\"}"));
}

TEST(regexes_are_anchored_at_both_ends_and_read_characters)
{
    assert_false(matches("{pod=~\"api\"}"));
    assert_false(matches("{pod=~\"pi-12\"}"));
    assert_false(matches("{pod=~\"api|12\"}"));
    assert_true(matches("{pod=~\"api|api-12\"}"));
    assert_true(matches("{pod=~`(?i)API-\\d+`}"));
    assert_true(matches("{\"otel.scope\"=~\"...\"}"));
    assert_false(matches("{\"otel.scope\"=~\"..\"}"));
}

TEST(values_and_names_take_three_kinds_of_quotes_and_go_escapes)
{
    assert_true(matches("{\"otel.scope\"=\"\\u00e9\\\"\\n\"}"));
    assert_true(matches("{'otel.scope'='\\xc3\\251\"\\U0000000a'}"));
    assert_true(matches("{`otel.scope`=`é\"\n`}"));
    assert_false(matches("{`otel.scope`=`é\"\\n`}"));
}

TEST(a_leading_name_is_the_name_or_the_whole_type)
{
    assert_true(matches("cpu"));
    assert_true(matches("{\"cpu\"}"));
    assert_true(matches("cpu:a:b::{pod=\"api-12\"}"));
    assert_false(matches("memory{}"));
}

TEST(a_malformed_selector_says_what_is_missing_and_where)
{
    assert_error(error_of("{pod=api}"), "{pod=api}: expected a value in quotes at byte 5");
    assert_error(error_of("{pod=\"a}"), "a closing quote");
    assert_error(error_of("{pod=\"a\""), "a comma or }");
    assert_error(error_of("{a.b=\"c\"}"), "needs quotes");
    assert_error(error_of("{,}"), "expected a name");
    assert_error(error_of("{1a=\"c\"}"), "expected a name");
    assert_error(error_of("{"), "expected a name");
    assert_error(error_of("{} x"), "expected the end");
    assert_error(error_of("pod=\"a\""), "expected {");
    assert_error(error_of("{a=\"\\d\"}"), "a valid escape");
    assert_error(error_of("{a=\"\\ud800\"}"), "a valid escape");
    assert_error(error_of("{a=\"\\"), "a valid escape");
    assert_error(error_of("{a=\"x\\000y\"}"), "valid UTF-8");
    assert_error(error_of("{a=~\"(\"}"), "the regex for label a: missing closing parenthesis");
}

TEST(a_regex_that_backtracks_without_end_is_stopped)
{
    assert_error(error_of("{slow=~\"(a+)+b\"}"), "match limit exceeded; simplify it");
}
