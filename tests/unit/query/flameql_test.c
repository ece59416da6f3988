#include "query/flameql.h"

#include "query/selector.h"
#include "support/test.h"

static struct pyro_error *parse(const char *text)
{
    AUTO(flameql_deinit) struct flameql query = {0};
    return flameql_parse(text, &query);
}

// Whether the query selects a series whose label "k" has this value. "" is no such label.
static bool selects(const char *text, const char *value)
{
    AUTO(flameql_deinit) struct flameql query = {0};
    AUTO(selector_deinit) struct selector selector = {0};
    assert_ok(flameql_parse(text, &query));
    vec_each (part, &query.selectors)
        assert_ok(selector_parse(&selector, *part));
    const struct series_label labels[] = {{"a.b", "1"}, {"k", value}};
    bool is_match = false;
    assert_ok(
        selector_matches(&selector, (struct series_labels){labels, *value ? 2 : 1}, &is_match));
    return is_match;
}

TEST(flameql_starts_with_the_app_and_its_braces_are_optional)
{
    static const char *const texts[] = {"a/b-1.cpu", " a/b-1.cpu { } ", "a/b-1.cpu{k=\"v\",}"};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        AUTO(flameql_deinit) struct flameql query = {0};
        assert_ok(flameql_parse(texts[i], &query));
        assert_string_equal(query.app, "a/b-1.cpu");
    }
}

TEST(flameql_matchers_must_all_hold)
{
    assert_true(selects("app{k = \"x,}\", a.b=\"1\"}", "x,}"));
    assert_false(selects("app{k=\"x\",a.b!=\"1\"}", "x"));
    assert_false(selects("app{k=\"x\"}", "xx"));
    assert_true(selects("app{k!=\"x\"}", ""));
}

TEST(flameql_values_are_not_unescaped)
{
    assert_true(selects("app{k=\"a\\n<é\"}", "a\\n<é"));
    assert_true(selects("app{k=\"a\\\"b\"}", "a\\\"b"));
    assert_true(selects("app{k=~\"\\d\\.\\d\"}", "v1.2"));
}

TEST(flameql_regexes_match_anywhere_unless_they_are_anchored)
{
    assert_true(selects("app{k=~\"west\"}", "eu-west-1"));
    assert_true(selects("app{k=~\"^us|-1$\"}", "eu-west-1"));
    assert_true(selects("app{k=~\"(?i)\\QWEST-\"}", "eu-west-1"));
    assert_false(selects("app{k=~\"^west\"}", "eu-west-1"));
    assert_false(selects("app{k!~\"west\"}", "eu-west-1"));
}

TEST(flameql_regexes_never_match_a_missing_label)
{
    assert_false(selects("app{k=~\".*\"}", ""));
    assert_true(selects("app{k!~\".*\"}", ""));
}

TEST(bad_flameql_says_what_was_expected_and_where)
{
    assert_error(parse("{k=\"v\"}"), "an app's name, such as shop.cpu, at byte 0");
    assert_error(parse("my app"), "expected { at byte 3");
    assert_error(parse("app{k=v}"), "double quotes at byte 6");
    assert_error(parse("app{k='v'}"), "double quotes");
    assert_error(parse("app{k=\"\"}"), "not empty");
    assert_error(parse("app{k=\"v}"), "a closing quote");
    assert_error(parse("app{k=\"v\\"), "a closing quote");
    assert_error(parse("app{k=\"v\" j=\"w\"}"), "a comma or }");
    assert_error(parse("app{k-1=\"v\"}"), "=, !=, =~ or !~");
    assert_error(parse("app{"), "a label's name");
    assert_error(parse("app{} x"), "the end");
    assert_error(parse("app{__name__=\"x\"}"), "__name__ cannot be matched");
    assert_error(parse("app{k=~\"a)|(b\"}"), "the regex for label k");
    assert_error(parse("app{k=\"\xff\"}"), "UTF-8");
}
