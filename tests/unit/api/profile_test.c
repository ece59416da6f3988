#include <string.h>

#include "base/utf8.h"
#include "format/format.h"
#include "support/profiles.h"
#include "support/test.h"

#define SAMPLE(...) PYRO_SIZED_(pyro_sample, __VA_ARGS__)
#define FRAMES(...)                                                                                \
    .frames = (struct pyro_frame[]){__VA_ARGS__},                                                  \
    .frame_count = sizeof((struct pyro_frame[]){__VA_ARGS__}) / sizeof(struct pyro_frame)
#define VALUES(...) .values = ((int64_t[]){__VA_ARGS__})

static struct pyro_profile *cpu_profile(void)
{
    static const struct pyro_value_type types[] = {{"samples", "count"}, {"cpu", "nanoseconds"}};
    struct pyro_profile *profile;
    assert_ok(pyro_profile_create(types, 2, &profile));
    return profile;
}

static bool show_sample(void *out, const struct pyro_sample *sample)
{
    for (size_t i = 0; i < sample->frame_count; i++)
        buf_printf(out, "%s%s ", sample->frames[i].name, sample->frames[i].is_inlined ? "*" : "");
    for (size_t i = 0; i < sample->tag_count; i++)
        buf_printf(out, "%s=%s ", sample->tags[i].name, sample->tags[i].value);
    buf_printf(out, "[%s %d] %d\n", sample->thread_name, (int)sample->thread_id,
               (int)sample->values[0]);
    return true;
}

static void assert_walks_as(const struct pyro_profile *profile, const char *expected)
{
    AUTO(buf_deinit) struct buf text = {0};
    assert_ok(pyro_profile_walk(profile, show_sample, &text));
    assert_string_equal(buf_str(&text), expected);
}

TEST(what_is_added_is_walked_and_equal_samples_merge)
{
    AUTO(profile_release) struct pyro_profile *profile = cpu_profile();
    struct pyro_tag tags[] = {{"user", "outer"}, {"user", "ann"}, {"empty", ""}, {NULL, "x"}};
    for (int i = 0; i < 2; i++)
        assert_ok(pyro_profile_add(
            profile, SAMPLE(FRAMES({"inner", .is_inlined = 1}, {"outer"}, {"main"}), VALUES(2, 9),
                            .tags = tags, .tag_count = 4, .thread_name = "db", .thread_id = 7)));
    assert_ok(pyro_profile_add(profile, SAMPLE(VALUES(1, 1))));
    assert_walks_as(profile, "inner* outer main user=ann [db 7] 4\n[ 0] 1\n");
}

static bool count_and_stop(void *count, const struct pyro_sample *sample)
{
    *(int64_t *)count += sample->values[0];
    return false;
}

TEST(a_walk_ends_when_it_is_told_to)
{
    AUTO(profile_release) struct pyro_profile *profile = folded("a 1\nb 2\n");
    int64_t count = 0;
    assert_ok(pyro_profile_walk(profile, count_and_stop, &count));
    assert_int_equal(count, 1);
}

TEST(text_that_is_not_utf8_is_repaired)
{
    struct pyro_profile *made;
    assert_ok(pyro_profile_create(&(struct pyro_value_type){"t\xff", "u\xff"}, 1, &made));
    AUTO(profile_release) struct pyro_profile *profile = made;
    assert_ok(pyro_profile_add(
        profile, SAMPLE(FRAMES({"f\xff", "\xfe", "\xfd", "\xfc", "\xfb"}), VALUES(1),
                        .tags = &(struct pyro_tag){"\xfa", "\xf9"}, 1, .thread_name = "\xc3")));
    assert_walks_as(profile, "f\ufffd \ufffd=\ufffd [\ufffd 0] 1\n");
    for (uint32_t id = 0; id < intern_count(&profile->strings); id++)
        assert_true(utf8_valid(profile_string(profile, id), intern_len(&profile->strings, id)));
    assert_error(pyro_error_create(PYRO_ERROR_LIMIT, "100%s\n\xff"), "100%s \ufffd");
}

static bool pool_threads(void *context, struct pyro_sample *sample)
{
    (void)context;
    sample->thread_name = "pool";
    sample->thread_id = 0;
    sample->frames++;
    sample->frame_count--;
    return sample->values[0] != 100;
}

TEST(an_edit_renames_threads_drops_frames_and_samples_and_merges)
{
    AUTO(profile_release) struct pyro_profile *profile = cpu_profile();
    assert_ok(pyro_profile_add(profile, SAMPLE(FRAMES({"secret"}, {"main"}), VALUES(1, 0),
                                               .thread_name = "pool-1", .thread_id = 1)));
    assert_ok(pyro_profile_add(profile, SAMPLE(FRAMES({"b"}, {"main"}), VALUES(2, 0),
                                               .thread_name = "pool-2", .thread_id = 2)));
    assert_ok(pyro_profile_add(profile, SAMPLE(FRAMES({"c"}, {"main"}), VALUES(100, 0))));
    struct pyro_profile_info info = {.size = sizeof info};
    assert_ok(pyro_profile_describe(profile, &info));
    assert_ok(pyro_profile_edit(profile, pool_threads, NULL));
    assert_walks_as(profile, "main [pool 0] 3\n");
    assert_int_equal(intern_find(&profile->strings, "secret", 6), INTERN_NONE);
    assert_string_equal(info.types[1].unit, "nanoseconds");
}

static bool drop_second_frame(void *context, struct pyro_sample *sample)
{
    (void)context;
    sample->frames[1] = sample->frames[2];
    sample->frame_count = 2;
    return true;
}

TEST(an_inlined_frame_does_not_join_a_caller_at_another_address)
{
    AUTO(profile_release) struct pyro_profile *profile = cpu_profile();
    assert_ok(
        pyro_profile_add(profile, SAMPLE(FRAMES({"inner", .address = 8, .is_inlined = 1},
                                                {"outer", .address = 8}, {"main", .address = 4}),
                                         VALUES(1, 0))));
    assert_ok(pyro_profile_edit(profile, drop_second_frame, NULL));
    assert_walks_as(profile, "inner main [ 0] 1\n");
}

static bool change_nothing(void *context, struct pyro_sample *sample)
{
    (void)context, (void)sample;
    return true;
}

TEST(an_edit_keeps_what_a_sample_does_not_show)
{
    AUTO(profile_release) struct pyro_profile *p = cpu_profile();
    p->time_ns = 5;
    p->period = 6;
    struct mapping code = {0x1000, 0x2000, 0x800, profile_add_string(p, "/app")};
    struct function function = {.name = profile_add_string(p, "f"), .start_line = 12};
    struct line lines[] = {{profile_add_function(p, function), 13}, {1, 14}};
    uint32_t stack[] = {profile_add_location(p, profile_add_mapping(p, code), 0x1010, lines, 2),
                        profile_add_location(p, 1, 0x1020, NULL, 0)};
    struct label bytes = {.number = 64, .key = profile_add_string(p, "bytes")};
    profile_add_sample(p, profile_add_stack(p, stack, 2), profile_add_labels(p, &bytes, 1),
                       (int64_t[]){1, 2});

    assert_ok(pyro_profile_edit(p, change_nothing, NULL));
    assert_true(p->time_ns == 5 && p->period == 6);
    assert_string_equal(folded_text(p, 1), "app+0x820;f;f 2\n");
    assert_int_equal(intern_count(&p->mappings), 2);
    assert_int_equal(profile_mapping(p, 1)->limit, 0x2000);
    assert_int_equal(profile_location(p, 1)->line_count, 2);
    assert_int_equal(profile_location(p, 1)->lines[1].line, 14);
    assert_int_equal(profile_function(p, 1)->start_line, 12);
    size_t count;
    const struct label *label = profile_labels(p, profile_sample(p, 0)->labels, &count);
    assert_true(count == 1 && label->number == 64);
    assert_string_equal(profile_string(p, label->key), "bytes");
}

static bool lose_values(void *context, struct pyro_sample *sample)
{
    (void)context;
    sample->frame_count = 0;
    sample->values = sample->values[0] == 2 ? NULL : sample->values;
    return true;
}

TEST(an_edit_that_fails_changes_nothing)
{
    AUTO(profile_release) struct pyro_profile *profile = folded("a 1\nb 2\n");
    assert_error(pyro_profile_edit(profile, lose_values, NULL), "needs its values");
    assert_string_equal(folded_text(profile, 0), "a 1\nb 2\n");
}

TEST(the_rate_achieved_is_samples_by_time)
{
    AUTO(profile_release) struct pyro_profile *cpu = cpu_profile();
    AUTO(profile_release) struct pyro_profile *other = folded("a 1\n");
    struct pyro_profile_info info = {.size = sizeof info};
    assert_ok(pyro_profile_describe(cpu, &info));
    assert_true(info.type_count == 2 && info.achieved_hz == 0);
    assert_ok(pyro_profile_add(cpu, SAMPLE(VALUES(500, 2000000000))));
    assert_ok(pyro_profile_describe(cpu, &info));
    assert_true(info.achieved_hz == 250);
    assert_ok(pyro_profile_describe(other, &info));
    assert_true(info.achieved_hz == 0);
}

TEST(structs_of_older_and_newer_headers_are_understood)
{
    AUTO(profile_release) struct pyro_profile *profile = cpu_profile();
    struct {
        struct pyro_sample sample;
        uint64_t added;
    } newer = {{sizeof newer, VALUES(1, 0), .thread_name = "new"}};
    assert_ok(pyro_profile_add(profile, &newer.sample));
    newer.added = 1;
    assert_error(pyro_profile_add(profile, &newer.sample), "use a newer libpyrometer");
    newer.sample.size = offsetof(struct pyro_sample, thread_name);
    assert_ok(pyro_profile_add(profile, &newer.sample));
    newer.sample.size = 0;
    assert_error(pyro_profile_add(profile, &newer.sample), "set the size");
    assert_walks_as(profile, "[new 0] 1\n[ 0] 1\n");

    struct {
        struct pyro_profile_info info;
        uint64_t added;
    } result = {{offsetof(struct pyro_profile_info, start_ns), .start_ns = 7}, 7};
    assert_ok(pyro_profile_describe(profile, &result.info));
    assert_true(result.info.type_count == 2 && result.info.start_ns == 7);
    result.info.size = sizeof result;
    assert_ok(pyro_profile_describe(profile, &result.info));
    assert_true(result.info.start_ns == 0 && result.added == 0);
}

TEST(every_format_is_encoded_and_those_that_can_be_read_come_back)
{
    AUTO(profile_release) struct pyro_profile *profile = cpu_profile();
    assert_ok(pyro_profile_add(profile, SAMPLE(FRAMES({"leaf"}, {"root"}), VALUES(3, 40))));
    for (enum pyro_format format = PYRO_FORMAT_PPROF; format <= PYRO_FORMAT_HTML; format++) {
        AUTO_FREE void *data = NULL;
        size_t len;
        assert_ok(pyro_profile_encode(profile, format,
                                      PYRO_WRITE_OPTS(.sample_type = "samples", .title = "Heading"),
                                      &data, &len));
        if (format >= PYRO_FORMAT_SVG) {
            assert_int_equal(strlen(data), len);
            assert_true(strstr(data, "Heading") && strstr(data, "leaf"));
            assert_non_null(strstr(data, format == PYRO_FORMAT_SVG ? "</svg>" : "<script"));
            continue;
        }
        AUTO(profile_release) struct pyro_profile *back = NULL;
        assert_ok(format_read(data, len, &back));
        assert_string_equal(folded_text(back, profile_default_column(back)), "root;leaf 3\n");
    }
}

TEST(bad_arguments_are_errors)
{
    AUTO(profile_release) struct pyro_profile *profile = cpu_profile();
    struct pyro_profile *none;
    void *data;
    size_t len;
    assert_error(pyro_profile_create(NULL, 0, &none), "at least one type");
    assert_error(pyro_profile_create(&(struct pyro_value_type){"cpu"}, 1, &none), "and a unit");
    assert_error(pyro_profile_add(profile, NULL), "needs its sample");
    assert_error(pyro_profile_add(profile, SAMPLE(.frame_count = 1, VALUES(1, 1))), "the frames");
    assert_error(pyro_profile_walk(NULL, show_sample, NULL), "needs its profile");
    assert_error(pyro_profile_encode(profile, 0, NULL, &data, &len), "enum pyro_format");
    assert_error(pyro_profile_encode(profile, PYRO_FORMAT_SVG,
                                     PYRO_WRITE_OPTS(.sample_type = "heap"), &data, &len),
                 "choose from samples, cpu");
    assert_error(pyro_profile_write(profile, "profile.png", NULL), "does not tell the format");
    assert_error(pyro_profile_write(profile, "/no/such/a.svg", NULL), "create the folder");
}
