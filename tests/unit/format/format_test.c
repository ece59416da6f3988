#include <string.h>

#include "format/format.h"
#include "format/gzip.h"
#include "support/profiles.h"
#include "support/test.h"

static struct pyro_error *fault_in(const char *text)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    return format_read(text, strlen(text), &profile);
}

TEST(the_ending_picks_the_format)
{
    enum profile_format format;
    assert_ok(format_of_path("out/CPU.heap.PB.GZ", &format));
    assert_int_equal(format, PROFILE_FORMAT_PPROF);
    assert_ok(format_of_path("a.speedscope.json", &format));
    assert_int_equal(format, PROFILE_FORMAT_SPEEDSCOPE);
    assert_error(format_of_path("a.json", &format), ".txt or .speedscope.json");
}

TEST(folded_text_is_recognised_gzipped_and_when_it_opens_with_a_bracket)
{
    const char *texts[] = {"{main};f 1\n", "[unknown];f 1\n", "<module>;f 1\n", "FLR 1\n"};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        AUTO(buf_deinit) struct buf packed = {0};
        assert_ok(gzip_compress(texts[i], strlen(texts[i]), &packed));
        AUTO(profile_release) struct pyro_profile *profile = NULL;
        assert_ok(format_read(packed.data, packed.len, &profile));
        assert_string_equal(folded_text(profile, 0), texts[i]);
    }
}

TEST(other_formats_are_named_even_when_their_lines_end_with_numbers)
{
    assert_error(fault_in("{\"traceEvents\": 1"), "a browser's trace");
    assert_error(fault_in("{\"nodes\":[{\"functionName\": 1"), ".cpuprofile");
    assert_error(fault_in("[ {\"ts\": 1"), "JSON of an unknown kind");
    assert_error(fault_in("<?xml version 1"), "a picture or a web page");
    assert_error(fault_in("PERFILE2 1"), "perf.data");
    assert_error(fault_in("// run 2\n{\"profiles\": 1"), "speedscope JSON: line 1");
    assert_error(fault_in("{\"profiles\": [\"functionName\", 1"), "speedscope JSON: line 1");
    assert_error(fault_in(" \n"), "it is empty");
}

TEST(text_with_a_stray_nul_is_still_text)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_error(format_read("a 1\nb\0c 2\n", 10, &profile), "line 2 holds a NUL");
}

TEST(the_column_is_the_named_one_then_the_declared_one_then_the_last_with_data)
{
    AUTO(profile_release) struct pyro_profile *p = folded("");
    profile_add_type(p, "cpu", "nanoseconds");
    profile_add_type(p, "lock", "nanoseconds");
    profile_add_sample(p, 0, 0, (int64_t[]){1, 10, 0});
    size_t column;
    assert_ok(format_pick_column(p, NULL, &column));
    assert_int_equal(column, 1);
    p->default_type = p->types.items[0].type;
    assert_ok(format_pick_column(p, NULL, &column));
    assert_int_equal(column, 0);
    assert_ok(format_pick_column(p, "lock", &column));
    assert_int_equal(column, 2);
    assert_error(format_pick_column(p, "heap", &column), "choose from samples, cpu, lock");
}
