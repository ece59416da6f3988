#include "profile/frames.h"
#include "support/test.h"

static uint32_t function(struct pyro_profile *p, const char *name)
{
    return profile_add_function(p, (struct function){.name = profile_add_string(p, name)});
}

TEST(equal_stacks_with_equal_labels_are_one_sample)
{
    AUTO(profile_release) struct pyro_profile *p = NULL;
    assert_ok(profile_create(&p));
    profile_add_type(p, "cpu", "nanoseconds");
    uint32_t frame = profile_add_named_location(p, "main", 4);
    uint32_t stack = profile_add_stack(p, &frame, 1);
    struct label a = {.key = profile_add_string(p, "a"), .number = 1};
    struct label b = {.key = profile_add_string(p, "b"), .number = 2};

    profile_add_sample(p, stack, profile_add_labels(p, (struct label[]){a, b}, 2), &(int64_t){3});
    profile_add_sample(p, stack, profile_add_labels(p, (struct label[]){b, a}, 2), &(int64_t){4});
    profile_add_sample(p, stack, 0, &(int64_t){5});

    assert_int_equal(profile_sample_count(p), 2);
    assert_int_equal(profile_values(p, 0)[0], 7);
    assert_int_equal(profile_total(p, 0), 12);
}

TEST(stacks_read_from_the_root_with_inlined_and_unnamed_frames)
{
    AUTO(profile_release) struct pyro_profile *p = NULL;
    assert_ok(profile_create(&p));
    struct mapping libz = {0x7000, 0x9000, 0x1000, profile_add_string(p, "/lib/libz.so")};
    struct line lines[] = {{function(p, "inlined"), 3}, {function(p, "main"), 9}};
    uint32_t locations[] = {profile_add_location(p, profile_add_mapping(p, libz), 0x7020, NULL, 0),
                            profile_add_location(p, 0, 0, lines, 2)};
    uint32_t stack = profile_add_stack(p, locations, 2);

    AUTO(frame_names_deinit) struct frame_names names = {0};
    assert_ok(frame_names_init(&names, p));
    assert_ok(frame_names_of_stack(&names, stack));

    assert_int_equal(names.stack.len, 3);
    assert_string_equal(frame_name(&names, names.stack.items[0]), "main");
    assert_string_equal(frame_name(&names, names.stack.items[1]), "inlined");
    assert_string_equal(frame_name(&names, names.stack.items[2]), "libz.so+0x1020");
    assert_true(frame_is_unnamed("libz.so+0x1020"));
    assert_false(frame_is_unnamed("operator+"));
}
