#include <string.h>
#include <time.h>

#include "format/format.h"
#include "format/perf_script.h"
#include "support/profiles.h"
#include "support/test.h"

// These go through format_read(), so that each layout must be recognised too.
static void assert_reads_as(const char *text, const char *type, const char *expected)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(format_read(text, strlen(text), &profile));
    size_t column;
    assert_ok(format_pick_column(profile, type, &column));
    assert_string_equal(folded_text(profile, column), expected);
}

static struct pyro_error *fault_in(const char *text)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    return format_read(text, strlen(text), &profile);
}

#define FRAMES "\t  11a9 work+0x10 (/bin/app)\n\t  1200 main+0x2c (/bin/app)\n\n"

TEST(perf_samples_are_counted_and_a_clocks_periods_are_cpu_time)
{
    const char *text = "app 7 [001] 12.000100:  250000 cpu-clock:ppp: \n" FRAMES
                       "app 7 [000] 12.000350:  260000 cpu-clock:ppp: \n" FRAMES;
    assert_reads_as(text, NULL, "app;main;work 2\n");
    assert_reads_as(text, "cpu", "app;main;work 510000\n");
}

TEST(a_perf_heading_may_lack_any_field)
{
    const char *headings[] = {
        "GC Thread 2  7/8  [003] 12.000100:  5 cycles:u:",
        "GC Thread 2  7  12.000100123: cycles:",
        "GC Thread 2  7  12.000100:",
        "GC Thread 2  7/8 U  12.000100: 5",
        "GC Thread 2  7  [003] cycles:",
        "GC Thread 2  7  [003] 5 cycles:",
        "GC Thread 2  -1 [003] 12.000100: irq:softirq_entry: vec=1 [action=TIMER]",
    };
    for (size_t i = 0; i < ARRAY_LEN(headings); i++) {
        AUTO(buf_deinit) struct buf text = {0};
        buf_printf(&text, "%s\n" FRAMES, headings[i]);
        assert_reads_as(buf_str(&text), "samples", "GC Thread 2;main;work 1\n");
    }
}

TEST(perf_samples_without_call_graphs_have_their_frame_in_the_heading)
{
    assert_reads_as(
        "              dd  7 1.000001:  9 cycles:  ffffffff8100 clear_user+0x2 (/vmlinux)\n"
        "         worker:  8 1.000002:  4 cycles:          11a9 work (/bin/app)\n",
        "cycles", "dd;clear_user 9\nworker:;work 4\n");
}

TEST(a_perf_period_without_its_event_is_not_taken_for_an_address)
{
    assert_reads_as("app 7 1.000001: 2000 55e181cfe17d spin\napp 7 1.000002: 401136 add\n", NULL,
                    "app;add 1\napp;spin 1\n");
}

TEST(perf_symbols_may_hold_spaces_and_parentheses_or_be_missing)
{
    assert_reads_as("app 7 1.000001: 1 cycles:\n"
                    "\t 1 ns::f(int, void (*)(int)) const+0x1f (inlined)\n"
                    "  f.cc:12 (inlined)\n"
                    "\t 2 JS:* tick 12 file: a.js (/tmp/perf-7.map)\n"
                    "\t 3 [unknown] (/usr/lib/libz.so.1)\n"
                    "  libz.so.1[3]\n"
                    "\t 4 main.(*T).run (/bin/my app (deleted))\n"
                    "\t 5 g(int)\n"
                    "\t 6 [unknown] ([unknown])\n",
                    NULL,
                    "app;[unknown];g(int);main.(*T).run;[libz.so.1];JS:* tick 12 file: a.js;"
                    "ns::f(int, void (*)(int)) const 1\n");
}

TEST(each_perf_event_has_a_column_and_other_records_are_no_samples)
{
    const char *text = "app 7 1.000001: PERF_RECORD_COMM exec: app:7/7\n"
                       "app 7 1.000002: 100 cpu_core/cycles/P:\n" FRAMES
                       "app 7 1.000003: 20 cpu_atom/cycles/P:\n" FRAMES
                       "app 7 1.000004: 3 cache-misses:u:\n" FRAMES
                       "app 7 1.000005: sched:sched_switch: prev_comm=app\n" FRAMES;
    assert_reads_as(text, NULL, "app;main;work 120\n");
    assert_reads_as(text, "samples", "app;main;work 4\n");
    assert_reads_as(text, "cache_misses", "app;main;work 3\n");
    assert_reads_as(text, "sched_sched_switch", "app;main;work 1\n");
}

TEST(perf_text_reads_the_same_however_it_was_saved)
{
    assert_reads_as(
        "\ufeff# note\r\n\r\napp\t7\t1.000001:\t1\tcycles:\r\n\r\n11a9 work (/app)\r\n"
        "#note\r\n    1200\tmain\t(/app)\r\napp 7 1.000002: 1 cycles:\r\n1200 main (/app)",
        NULL, "app;main 1\napp;main;work 1\n");
}

TEST(perfs_header_gives_the_time)
{
    const char *text = "# captured on    : Wed Aug 15 16:01:24 2018\n"
                       "app 7 10.000000: 1 cycles:\napp 7 12.500000: 1 cycles:\n";
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(perf_script_read(text, strlen(text), &profile));
    int64_t end = mktime(&(struct tm){24, 1, 16, 15, 7, 118, .tm_isdst = -1});
    assert_int_equal(profile->duration_ns, 2500000000);
    assert_int_equal(profile->time_ns + profile->duration_ns, end * 1000000000);
}

TEST(a_line_that_perf_would_not_print_is_named)
{
    assert_error(fault_in("app 7 1.000001: 1 cycles:\n" FRAMES "main;work 3\n"),
                 "line 5: \"main;work 3\" is not a sample's heading or a frame");
    assert_error(fault_in(FRAMES "app 7 1.000001: 1 cycles:\n"), "line 1:");
}

TEST(folded_names_with_numbers_and_colons_are_not_taken_for_perfs)
{
    assert_reads_as("thread 7 main: loop 3\n", NULL, "thread 7 main: loop 3\n");
    assert_reads_as("main;at 12.000100: tick 3\n", NULL, "main;at 12.000100: tick 3\n");
}
