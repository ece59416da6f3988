#include "profile/cumulative.h"

#include "support/profiles.h"
#include "support/test.h"

static const char *gains(struct cumulative *last, const char *stacks)
{
    AUTO(profile_release) struct pyro_profile *profile = folded(stacks);
    assert_ok(cumulative_advance(last, profile, (bool[]){true}));
    return folded_text(profile, 0);
}

/** A sample of a heap profile, whose one frame is "f". */
struct row {
    uint64_t address;
    const char *route;
    int64_t values[2];
};

static struct pyro_profile *heap(const char *first_type, const struct row *rows, size_t count)
{
    struct pyro_profile *profile;
    assert_ok(profile_create(&profile));
    profile_add_type(profile, first_type, "bytes");
    profile_add_type(profile, "inuse_space", "bytes");
    struct function function = {.name = profile_add_string(profile, "f")};
    struct line line = {profile_add_function(profile, function)};
    for (const struct row *row = rows; row < rows + count; row++) {
        uint32_t location = profile_add_location(profile, 0, row->address, &line, 1);
        struct label label = {.key = profile_add_string(profile, "route"),
                              .text = profile_add_string(profile, row->route)};
        profile_add_sample(profile, profile_add_stack(profile, &location, 1),
                           profile_add_labels(profile, &label, 1), row->values);
    }
    return profile;
}

TEST(each_stack_gives_what_it_gained_and_never_less_than_nothing)
{
    AUTO(cumulative_deinit) struct cumulative last = {0};
    assert_string_equal(gains(&last, "m;a 10\nm;b 50\nm;gone 5\n"), "");
    assert_string_equal(gains(&last, "m;new 4\nm;b 40\nm;a 25\n"), "m;a 15\nm;new 4\n");
    assert_string_equal(gains(&last, "m;a 25\nm;b 41\n"), "m;b 1\n");
    assert_string_equal(gains(&last, "m;a 2\n"), "");
}

TEST(totals_that_fall_are_a_restart_if_that_is_asked_for)
{
    AUTO(cumulative_deinit) struct cumulative last = {.detects_restarts = true};
    assert_string_equal(gains(&last, "a 100\nb 10\n"), "");
    assert_string_equal(gains(&last, "a 120\nb 9\n"), "a 20\n");
    assert_string_equal(gains(&last, "a 7\n"), "a 7\n");
    assert_string_equal(gains(&last, "a 9\n"), "a 2\n");
}

TEST(labels_tell_stacks_apart_but_addresses_do_not_and_in_use_values_stay)
{
    AUTO(cumulative_deinit) struct cumulative last = {0};
    AUTO(profile_release)
    struct pyro_profile *before =
        heap("alloc_space", (struct row[]){{1, "/a", {10, 3}}, {1, "/b", {50, 3}}}, 2);
    AUTO(profile_release)
    struct pyro_profile *after = heap(
        "alloc_space", (struct row[]){{2, "/a", {6, 1}}, {3, "/a", {9, 1}}, {1, "/b", {1, 2}}}, 3);
    assert_ok(cumulative_advance(&last, before, NULL));
    assert_ok(cumulative_advance(&last, after, NULL));
    assert_int_equal(profile_total(before, 0), 0);
    assert_int_equal(profile_total(before, 1), 6);
    assert_int_equal(profile_total(after, 0), 5);
    assert_int_equal(profile_total(after, 1), 4);
}

TEST(a_profile_of_other_types_starts_a_new_baseline)
{
    AUTO(cumulative_deinit) struct cumulative last = {0};
    const struct row less = {1, "/", {1, 0}}, more = {1, "/", {9, 0}};
    AUTO(profile_release) struct pyro_profile *before = heap("alloc_space", &less, 1);
    AUTO(profile_release) struct pyro_profile *after = heap("alloc_objects", &more, 1);
    assert_ok(cumulative_advance(&last, before, NULL));
    assert_ok(cumulative_advance(&last, after, NULL));
    assert_int_equal(profile_total(after, 0), 0);
}
