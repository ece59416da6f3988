#include <string.h>

#include "format/format.h"
#include "format/speedscope.h"
#include "support/profiles.h"
#include "support/test.h"

// Single quotes stand for JSON's double ones.
#define SAMPLED(unit, samples, weights)                                                            \
    "{'type':'sampled','name':'t','unit':'" unit "','samples':" samples ",'weights':" weights "}"
#define EVENTED(unit, events) "{'type':'evented','unit':'" unit "','events':[" events "]}"
#define OPEN(frame, at) "{'type':'O','frame':" #frame ",'at':" #at "}"
#define CLOSE(frame, at) "{'type':'C','frame':" #frame ",'at':" #at "}"

// Reads a file of these profiles, whose frames 0 and 1 are a and b.
static struct pyro_error *read_profiles(const char *profiles, struct pyro_profile **out)
{
    AUTO(buf_deinit) struct buf json = {0};
    buf_printf(&json, "{'shared':{'frames':[{'name':'a'},{'name':'b'}]},\n'profiles':[%s]}",
               profiles);
    for (size_t i = 0; i < json.len; i++)
        json.data[i] = json.data[i] == '\'' ? '"' : json.data[i];
    return speedscope_read(json.data, json.len, out);
}

static void assert_column(const struct pyro_profile *p, size_t column, const char *type,
                          const char *unit, const char *stacks)
{
    assert_string_equal(profile_string(p, p->types.items[column].type), type);
    assert_string_equal(profile_string(p, p->types.items[column].unit), unit);
    assert_string_equal(folded_text(p, column), stacks);
}

TEST(profiles_are_summed_in_one_column_for_each_kind_of_unit)
{
    AUTO(profile_release) struct pyro_profile *p = NULL;
    // clang-format off
    assert_ok(read_profiles(SAMPLED("seconds", "[[0,1]]", "[0.25]") ","
                            SAMPLED("nanoseconds", "[[0,1],[1]]", "[3,9007199254740993]") ","
                            SAMPLED("bytes", "[[1]]", "[64]") ","
                            SAMPLED("none", "[[0]]", "[2.0]"), &p));
    // clang-format on
    assert_column(p, 0, "samples", "count", "a 2\n");
    assert_column(p, 1, "space", "bytes", "b 64\n");
    assert_column(p, 2, "time", "nanoseconds", "a;b 250000003\nb 9007199254740993\n");
}

TEST(fractions_are_not_lost_to_rounding)
{
    AUTO(profile_release) struct pyro_profile *p = NULL;
    // clang-format off
    assert_ok(read_profiles(SAMPLED("none", "[[0],[1]]", "[0.1,2]") ","
                            SAMPLED("nanoseconds", "[[0],[0],[0],[0]]", "[0.25,0.25,0.25,0.25]"), &p));
    // clang-format on
    assert_column(p, 0, "samples", "millionths", "a 0.100000\nb 2\n");
    assert_column(p, 1, "time", "nanoseconds", "a 1\n");
}

TEST(time_between_events_belongs_to_the_open_stack_and_idle_time_to_none)
{
    AUTO(profile_release) struct pyro_profile *p = NULL;
    // clang-format off
    assert_ok(read_profiles(EVENTED("microseconds", OPEN(0, 10) "," OPEN(1, 11.5) ","
                                    CLOSE(1, 14) "," CLOSE(0, 15) ","
                                    OPEN(1, 90) "," CLOSE(1, 91)), &p));
    // clang-format on
    assert_column(p, 0, "time", "nanoseconds", "a 2500\na;b 2500\nb 1000\n");
}

TEST(a_fault_in_a_speedscope_file_is_located)
{
    static const char *const cases[][2] = {
        {"{,", "line 2, column 14"},
        {"", "\"profiles\" is empty"},
        {SAMPLED("none", "[[0],[2]]", "[1,1]"), "profiles[0]: samples[1]: a frame is not an index"},
        {SAMPLED("none", "[[0]]", "[]"), "0 weights for 1 samples"},
        {SAMPLED("none", "[[0]]", "[-1]"), "weight is not a number of 0 or more"},
        {SAMPLED("seconds", "[[0]]", "[1e300]"), "too large"},
        {SAMPLED("days", "[[0]]", "[1]"), "\"unit\""},
        {EVENTED("none", OPEN(0, 5) "," CLOSE(0, 4)), "events[1]: \"at\""},
        {EVENTED("none", OPEN(0, 0) "," CLOSE(1, 1)), "not the innermost"},
        {EVENTED("none", OPEN(0, 0)), "never closed"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(profile_release) struct pyro_profile *p = NULL;
        assert_error(read_profiles(cases[i][0], &p), cases[i][1]);
    }
}

TEST(events_cannot_describe_the_square_of_their_size)
{
    AUTO(buf_deinit) struct buf profile = {0};
    buf_puts(&profile, "{'type':'evented','unit':'none','events':[" OPEN(0, 0));
    for (int at = 1; at < 5000; at++)
        buf_printf(&profile, ",{'type':'O','frame':0,'at':%d}", at);
    buf_puts(&profile, "]}");
    AUTO(profile_release) struct pyro_profile *p = NULL;
    assert_error(read_profiles(buf_str(&profile), &p), "far more frames");
}

TEST(our_speedscope_file_keeps_its_type_and_its_fractions)
{
    AUTO(profile_release) struct pyro_profile *original = folded("a;\"b\\ 1500000\nc 1\n 2\n");
    original->types.items[0].type = profile_add_string(original, "score");
    original->types.items[0].unit = profile_add_string(original, "millionths");
    AUTO(buf_deinit) struct buf json = {0};
    assert_ok(format_write(original, PROFILE_FORMAT_SPEEDSCOPE, NULL, &json));
    AUTO(profile_release) struct pyro_profile *p = NULL;
    assert_ok(format_read(json.data, json.len, &p));
    assert_column(p, 0, "score", "millionths",
                  "[unknown] 0.000002\na;\"b\\ 1.500000\nc 0.000001\n");
}

TEST(speedscope_parts_hold_one_kind_of_unit_each_and_equal_profiles_count_once)
{
    // clang-format off
    char json[] = "{'shared':{'frames':[{'name':'a'}]},'profiles':["
                  SAMPLED("seconds", "[[0]]", "[1]") ","
                  SAMPLED("bytes", "[[0]]", "[64]") ","
                  SAMPLED("seconds", "[[0]]", "[0.5]") "]}";
    // clang-format on
    for (char *c = json; (c = strchr(c, '\''));)
        *c = '"';
    AUTO(speedscope_parts_deinit) struct speedscope_parts parts = {0};
    assert_ok(speedscope_read_parts(json, strlen(json), &parts));
    assert_null(parts.counts);
    assert_column(parts.space, 0, "space", "bytes", "a 64\n");
    assert_column(parts.time, 0, "time", "nanoseconds", "a 1500000000\n");
    assert_int_equal(parts.distinct, 2);
}

TEST(json_of_little_but_brackets_is_refused_before_it_fills_memory)
{
    AUTO(buf_deinit) struct buf profiles = {0};
    for (int i = 0; i < 1000000; i++)
        buf_puts(&profiles, "{},");
    AUTO(profile_release) struct pyro_profile *p = NULL;
    assert_error(read_profiles(buf_str(&profiles), &p), "far more objects and arrays");
}
