#include "scrape/target_groups.h"

#include "jobs.h"

static void expect(bool is_json, const char *content, const char *expected)
{
    AUTO(target_list_deinit) struct target_list list = {0};
    AUTO(buf_deinit) struct buf text = {0};
    struct pyro_error *error = target_groups_parse(content, strlen(content), is_json, &list);
    if (error) {
        assert_true(*expected);
        assert_error(error, expected);
        return;
    }
    vec_each (target, &list.targets) {
        write_labels(target, "", &text);
        buf_puts(&text, "\n");
    }
    assert_string_equal(buf_str(&text), expected);
}

TEST(json_and_yaml_lists_give_the_same_targets)
{
    const char *targets = "__address__=a:1 __name__=x n=7 s=\xf0\x9f\x98\x80\n"
                          "__address__=b:2 __name__=x n=7 s=\xf0\x9f\x98\x80\n";
    expect(true,
           "\xef\xbb\xbf[{\"targets\": [\"a:1\", \"b:2\"], \"application\": \"x\",\r\n"
           "\t\"labels\": {\"n\": 7, \"s\": \"\\ud83d\\ude00\", \"e\": null}}]",
           targets);
    expect(false, "- targets: [a:1, b:2]\n  labels: {__name__: x, n: 7, s: \xf0\x9f\x98\x80, e: }",
           targets);
}

TEST(a_list_is_empty_only_when_it_says_so)
{
    expect(true, "[]", "");
    expect(false, "# - targets: [a:1]\n", "");
    expect(false, " \n", "it is empty; write [] for no targets");
}

TEST(faults_in_a_list_name_their_place)
{
    expect(true, "[\n{\"targets\": [\"a\",]}]", "line 2: ");
    expect(true, "[{}, {\"labels\": {\"a\": [1]}}]", "group 2: a must be a single value");
    expect(true, "[{\"labels\": {\"version\": 1.10}}]", "put the number 1.1 in quotes");
    expect(true, "{\"targets\": []}", "the groups of targets must be a list");
    expect(false, "- targets: [a]\n- lables: {}", "line 2: a group of targets has no key");
}
