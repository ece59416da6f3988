#include "profile/merge.h"

#include <string.h>

#include "support/test.h"

static struct pyro_profile *heap_profile(void)
{
    struct pyro_profile *profile;
    assert_ok(profile_create(&profile));
    profile_add_type(profile, "alloc_space", "bytes");
    profile_add_type(profile, "inuse_space", "bytes");
    return profile;
}

// Returns the sample's values, after adding these to them.
static const int64_t *add(struct pyro_profile *profile, const char *name, const char *route,
                          int64_t allocated, int64_t in_use)
{
    uint32_t location = profile_add_named_location(profile, name, strlen(name));
    struct label label = {.key = profile_add_string(profile, "route")};
    label.text = profile_add_string(profile, route);
    struct sample sample = {profile_add_stack(profile, &location, 1)};
    sample.labels = profile_add_labels(profile, &label, 1);
    profile_add_sample(profile, sample.stack, sample.labels, (int64_t[]){allocated, in_use});
    return profile_values(profile, intern_find(&profile->samples, &sample, sizeof sample));
}

#define assert_values(profile, name, route, ...)                                                   \
    assert_memory_equal(add(profile, name, route, 0, 0), ((int64_t[]){__VA_ARGS__}),               \
                        2 * sizeof(int64_t))

TEST(merging_sums_allocations_and_keeps_the_latest_in_use)
{
    AUTO(profile_release) struct pyro_profile *first = heap_profile();
    AUTO(profile_release) struct pyro_profile *second = heap_profile();
    AUTO(profile_release) struct pyro_profile *total = NULL;
    add(first, "freed", "/a", 10, 10);
    add(first, "kept", "/a", 5, 5);
    add(second, "kept", "/b", 7, 7);
    add(second, "kept", "/a", 1, 6);
    assert_ok(profile_create(&total));
    assert_ok(profile_merge(total, first));
    assert_ok(profile_merge(total, second));
    assert_int_equal(profile_sample_count(total), 3);
    assert_values(total, "freed", "/a", 10, 0);
    assert_values(total, "kept", "/a", 6, 6);
    assert_values(total, "kept", "/b", 7, 7);
}

TEST(subtracting_leaves_the_change)
{
    AUTO(profile_release) struct pyro_profile *earlier = heap_profile();
    AUTO(profile_release) struct pyro_profile *later = heap_profile();
    add(earlier, "cache", "/a", 10, 10);
    add(later, "cache", "/a", 12, 4);
    assert_ok(profile_subtract(later, earlier));
    assert_values(later, "cache", "/a", 2, -6);
}

TEST(profiles_of_other_types_do_not_merge)
{
    AUTO(profile_release) struct pyro_profile *two = heap_profile();
    AUTO(profile_release) struct pyro_profile *three = heap_profile();
    profile_add_type(three, "cpu", "nanoseconds");
    assert_error(profile_merge(two, three), "different sample types");
}
