#include <string.h>

#include "format/format.h"
#include "support/profiles.h"
#include "support/test.h"

#define GRAPH(levels, metadata)                                                                    \
    "{\"flamebearer\":{\"names\":[\"total\",\"a\",\"d\",\"speedscope\",\"c\"],"                    \
    "\"levels\":[" levels "]},\"metadata\":{" metadata "}}"

static void assert_reads_as(const char *json, const char *type, const char *unit,
                            const char *stacks)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(format_read(json, strlen(json), &profile));
    assert_string_equal(profile_string(profile, profile->types.items[0].type), type);
    assert_string_equal(profile_string(profile, profile->types.items[0].unit), unit);
    assert_string_equal(folded_text(profile, 0), stacks);
}

static struct pyro_error *fault_in(const char *json)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    return format_read(json, strlen(json), &profile);
}

TEST(a_flamebearer_node_belongs_to_the_one_that_it_lies_under)
{
    assert_reads_as(GRAPH("[0,10,0,0],[0,6,2,1,0,4,3,2],[2,3,3,3,0,1,1,4,3,1,1,4]", ""), "samples",
                    "count", "a 2\na;c 1\na;speedscope 3\nd 3\nd;c 1\n");
    assert_reads_as(GRAPH("[0,0,0,0]", ""), "samples", "count", "");
}

TEST(a_flamebearers_metadata_gives_its_type)
{
    assert_reads_as(GRAPH("[0,2,0,0],[0,2,2,1]",
                          "\"name\":\"shop.itimer\",\"units\":\"samples\",\"sampleRate\":100"),
                    "cpu", "nanoseconds", "a 20000000\n");
    assert_reads_as(GRAPH("[0,2,0,0],[0,2,2,1]",
                          "\"name\":\"inuse_objects\",\"units\":\"objects\",\"sampleRate\":100"),
                    "inuse_objects", "count", "a 2\n");
}

TEST(a_flamebearer_that_is_no_tree_is_refused)
{
    assert_error(fault_in(GRAPH("[0,2,0,0],[0,3,3,1]", "")), "levels[1][0] has no parent");
    assert_error(fault_in(GRAPH("[0,2,0,0],[0,2,2]", "")), "levels[1][3] is missing");
    assert_error(fault_in(GRAPH("[0,2,0,0],[0,2,2,9]", "")), "has no name");
    assert_error(fault_in(GRAPH("[0,2,0,0]", "\"format\":\"double\"")), "a diff");
}
