#include "discover/md5.h"
#include "jobs.h"
#include "scrape/target_groups.h"

static void expect(const char *labels, const char *rules, const char *expected)
{
    AUTO(buf_deinit) struct buf yaml = {0}, group = {0}, text = {0};
    buf_printf(&yaml, "- job-name: j\n  relabel-configs: [%s]", rules);
    buf_printf(&group, "- {targets: [''], labels: {%s}}", labels);
    AUTO(scrape_config_release) struct scrape_config *config = NULL;
    assert_ok(read_jobs(buf_str(&yaml), NULL, &config));
    AUTO(target_list_deinit) struct target_list list = {0};
    assert_ok(target_groups_parse(group.data, group.len, false, &list));
    const struct scrape_job *job = config->jobs.items;
    struct label_set *target = list.targets.items;
    bool is_kept;
    AUTO(error_release)
    struct pyro_error *error =
        relabel(job->rules.items, job->rules.len, target, &config->arena, &is_kept);
    write_labels(target, "", &text);
    assert_string_equal(error     ? pyro_error_message(error)
                        : is_kept ? buf_str(&text)
                                  : "dropped",
                        expected);
}

TEST(replace_fills_in_groups_as_go_does)
{
    expect("a: x, b: y", "{source-labels: [a, none, b], target-label: c}", "a=x b=y c=x;;y");
    expect("a: x-y",
           "{source-labels: [a], regex: '(?P<n>.)-(.)(z)?', target-label: 'l_$2',"
           " replacement: '$n ${1}0 $10 $2x $3 $9 $$1 $ ${'}",
           "a=x-y l_y=x x0     $1 $ ${");
    expect("a: x", "{target-label: b, replacement: fixed}", "a=x b=fixed");
}

TEST(replace_needs_the_whole_value_to_match)
{
    expect("a: xy", "{source-labels: [a], regex: x|y, target-label: b, replacement: z}", "a=xy");
    expect("a: xy", "{source-labels: [a], regex: x|xy, target-label: b, replacement: z}",
           "a=xy b=z");
}

TEST(an_empty_value_removes_the_label)
{
    expect("a: x, b: y", "{source-labels: [none], target-label: b}", "a=x");
}

TEST(keep_and_drop_choose_targets)
{
    expect("a: 'true'", "{action: keep, source-labels: [a], regex: true}", "a=true");
    expect("a: untrue", "{action: keep, source-labels: [a], regex: true}", "dropped");
    expect("a: x", "{action: Drop, source-labels: [b], regex: ''}", "dropped");
    expect("a: x, b: x", "{action: keepequal, source-labels: [a], target-label: b}", "a=x b=x");
    expect("a: x, b: y", "{action: keepequal, source-labels: [a], target-label: b}", "dropped");
    expect("a: x, b: x", "{action: dropequal, source-labels: [a], target-label: b}", "dropped");
}

TEST(label_actions_look_at_names)
{
    expect("m_a: 1, m_m_b: 2", "{action: labelmap, regex: 'm_(.+)'}", "a=1 m_a=1 m_b=2 m_m_b=2");
    expect("a: 1, ab: 2, b: 3", "{action: labeldrop, regex: 'a.*'}", "b=3");
    expect("a: 1, ab: 2, b: 3", "{action: labelkeep, regex: 'a.*'}", "a=1 ab=2");
}

TEST(case_can_be_changed)
{
    expect("a: xY",
           "{action: lowercase, source-labels: [a], target-label: l},"
           "{action: uppercase, source-labels: [a], target-label: u}",
           "a=xY l=xy u=XY");
}

// The digests are from the test suite of RFC 1321.
TEST(hashmod_shards_by_md5)
{
    const char *two_tails = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    const char *two_blocks = "1234567890123456789012345678901234567890"
                             "1234567890123456789012345678901234567890";
    assert_int_equal(md5_low_half("", 0), 0xe9800998ecf8427e);
    assert_int_equal(md5_low_half(two_tails, strlen(two_tails)), 0xa5611c2c9f419d9f);
    assert_int_equal(md5_low_half(two_blocks, strlen(two_blocks)), 0xac49da2e2107b67a);
    expect("a: abc", "{action: hashmod, source-labels: [a], modulus: 65536, target-label: s}",
           "a=abc s=32626"); // ...7f72
}

TEST(rules_cannot_grow_a_value_without_end)
{
    expect("a: x",
           "&r {source-labels: [a, a, a, a, a, a, a, a], target-label: a}, *r, *r, *r, *r, *r, *r",
           "the rule on line 2: it makes labels of megabytes");
}
