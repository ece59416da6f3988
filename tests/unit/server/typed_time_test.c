#include "base/clock.h"
#include "server/time_param.h"
#include "support/test.h"

#define NOW_MS INT64_C(1700000000000) // 2023-11-14T22:13:20Z

TEST(a_typed_time_is_an_age_a_timestamp_or_a_unix_time)
{
    static const struct {
        const char *text;
        int64_t from_now_ms;
    } cases[] = {{"now", 0},
                 {"90s", -90000},
                 {"-1m", -60000},
                 {"now-1h30m", -5400000},
                 {"now+1d", 86400000},
                 {"1700000001", 1000},
                 {"1700000000250", 250},
                 {"2023-11-14T22:13:20Z", 0},
                 {"2023-11-14T23:13:20.25+01:00", 250},
                 {"2023-11-14 22:13Z", -20000},
                 {"2023-11-15 00:13:20", 0},
                 {"2023-11-15", -800000}};
    setenv("TZ", "EET-2", true);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        int64_t ns = 0;
        assert_ok(time_param_parse_strictly(cases[i].text, NOW_MS * NS_PER_MS, &ns));
        assert_int_equal(ns / NS_PER_MS - NOW_MS, cases[i].from_now_ms);
    }
    unsetenv("TZ");
}

TEST(a_mistyped_time_is_refused_and_never_taken_for_now)
{
    static const char *const texts[] = {"",      "yesterday",   "15",           "now-",
                                        "now1h", "now-1hour",   "2023-02-30",   "2023-11-14T25:00",
                                        "12:00", "2023-11-14x", "2023-11-14T12"};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        int64_t ns = 0;
        assert_error(time_param_parse_strictly(texts[i], 0, &ns), "is not a time");
    }
}
