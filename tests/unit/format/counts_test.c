#include "format/counts.h"
#include "support/profiles.h"
#include "support/test.h"

TEST(fractional_counts_are_scaled_before_they_are_rounded)
{
    AUTO(profile_release) struct pyro_profile *profile = folded("a 0.25\nb 2\n");
    assert_ok(counts_scale(profile, 0, 10000000, "cpu", "nanoseconds"));
    assert_string_equal(folded_text(profile, 0), "a 2500000\nb 20000000\n");
    assert_string_equal(profile_string(profile, profile->types.items[0].unit), "nanoseconds");
}

TEST(rounding_to_whole_counts_keeps_the_total)
{
    AUTO(profile_release)
    struct pyro_profile *profile = folded("a 0.4\nb 0.4\nc 0.4\nd 0.4\ne 0.4\n");
    assert_ok(counts_scale(profile, 0, 1, "objects", "count"));
    assert_string_equal(folded_text(profile, 0), "b 1\nd 1\n");
}

TEST(a_scaled_count_that_overflows_is_an_error)
{
    AUTO(profile_release) struct pyro_profile *profile = folded("a 9223372036854775807\n");
    assert_error(counts_scale(profile, 0, 2, "cpu", "nanoseconds"), "too large");
}
