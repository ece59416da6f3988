#include "format/jfr.h"
#include "format/jfr/stacks.h"
#include "jfr_writer.h"
#include "support/profiles.h"
#include "support/test.h"

#define CLASSES                                                                                    \
    "4 boolean\n6 float\n11 long\n20 java.lang.String\n"                                           \
    "21 java.lang.Class name:*30\n"                                                                \
    "22 jdk.types.ThreadState name:20\n"                                                           \
    "26 jdk.types.StackTrace truncated:4 frames:[27\n"                                             \
    "27 jdk.types.StackFrame method:*28 lineNumber:11\n"                                           \
    "28 jdk.types.Method type:*21 name:*30\n"                                                      \
    "30 jdk.types.Symbol string:20\n"                                                              \
    "101 jdk.ExecutionSample stackTrace:*26 state:*22\n"                                           \
    "102 jdk.ObjectAllocationInNewTLAB load:6 stackTrace:*26 allocationSize:11 tlabSize:11\n"      \
    "104 jdk.JavaMonitorEnter duration:11 stackTrace:*26\n"                                        \
    "105 jdk.ThreadPark duration:11 stackTrace:*26\n"                                              \
    "107 jdk.ActiveSetting id:11 name:20 value:20\n"                                               \
    "108 profiler.WallClockSample stackTrace:*26 state:*22 contextId:11 spanId:11 spanName:11 "    \
    "traceIdHi:11 traceIdLo:11 samples:11\n"

// Stack 1 is App.main;App.work, and stack 2 is App.main;read, which was truncated.
#define CODE                                                                                       \
    "26 2  1 x00 2 2 12 1 5  2 x01 2 3 0 1 6\n"                                                    \
    "28 3  1 1 2  2 1 3  3 2 4\n"                                                                  \
    "21 2  1 1  2 0\n"                                                                             \
    "22 2  1 'STATE_RUNNABLE'  2 'STATE_SLEEPING'\n"
#define POOLS CODE "30 5  0 x01  1 'App'  2 'main'  3 'work'  4 'read'\n"

#define PROFILES(name) AUTO(profile_list_deinit) profile_list name = {0}

static struct pyro_error *read_chunk(const char *classes, const char *pools, const char *events,
                                     const struct jfr_options *options, profile_list *out)
{
    AUTO(buf_deinit) struct buf recording = {0};
    put_chunk(&recording, START_NS, classes, pools, events);
    return jfr_read(recording.data, recording.len, options, out);
}

static void assert_column(const struct named_profile *item, size_t column, const char *id,
                          const char *stacks)
{
    const struct pyro_profile *p = item->profile;
    char actual[256];
    snprintf(actual, sizeof actual, "%s:%s:%s:%s:%s", item->name,
             profile_string(p, p->types.items[column].type),
             profile_string(p, p->types.items[column].unit), profile_string(p, p->period_type.type),
             profile_string(p, p->period_type.unit));
    assert_string_equal(actual, id);
    assert_string_equal(folded_text(p, column), stacks);
}

#define CPU "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
#define WALL "wall:wall:nanoseconds:wall:nanoseconds"

TEST(each_kind_of_jfr_event_makes_a_profile_and_ticks_become_nanoseconds)
{
    PROFILES(list);
    assert_ok(read_chunk(CLASSES, POOLS,
                         "101 1 1\n101 1 1\n101 2 1\n101 1 2\n101 77 1\n999 1 2 3\n"
                         "102 x00 x00 x00 x00 1 16 4096\n104 1000 1\n104 500 1\n",
                         NULL, &list));
    assert_int_equal(list.len, 3);
    assert_column(&list.items[0], 0, CPU,
                  "App.main;App.work 20000000\n[truncated];App.main;read 10000000\n");
    assert_column(&list.items[1], 1, "memory:alloc_in_new_tlab_bytes:bytes:space:bytes",
                  "App.main;App.work 4096\n");
    assert_column(&list.items[2], 0, "mutex:contentions:count:mutex:count",
                  "App.main;App.work 2\n");
    assert_column(&list.items[2], 1, "mutex:delay:nanoseconds:mutex:count",
                  "App.main;App.work 750\n");
}

TEST(a_jfr_sample_lasts_the_given_period_or_else_the_recorded_one)
{
    const char *settings[] = {"107 101 'period' '20 ms'\n101 1 1\n",
                              "101 1 1\n107 101 'interval' '20000000'\n107 104 'period' '1 s'\n"};
    for (size_t i = 0; i < ARRAY_LEN(settings); i++) {
        PROFILES(list);
        assert_ok(read_chunk(CLASSES, POOLS, settings[i], NULL, &list));
        assert_ok(read_chunk(CLASSES, POOLS, settings[i], &(struct jfr_options){7}, &list));
        assert_column(&list.items[0], 0, CPU, "App.main;App.work 20000000\n");
        assert_column(&list.items[1], 0, CPU, "App.main;App.work 7\n");
    }
}

TEST(jfr_wall_samples_give_cpu_time_too_and_their_count_stays_their_own)
{
    PROFILES(list);
    assert_ok(read_chunk(CLASSES, POOLS,
                         "107 107 'event' 'wall'\n108 1 1 0 0 0 0 0 1\n108 1 2 0 0 0 0 0 30\n"
                         "101 1 2\n105 8 1\n",
                         &(struct jfr_options){10}, &list));
    assert_column(&list.items[0], 0, CPU, "App.main;App.work 10\n");
    assert_column(&list.items[1], 0, WALL, "App.main;App.work 320\n");
    assert_column(&list.items[2], 0, "block:contentions:count:block:count",
                  "App.main;App.work 1\n");
}

TEST(jfr_keys_and_ids_hold_only_inside_their_chunk)
{
    AUTO(buf_deinit) struct buf recording = {0};
    put_chunk(&recording, START_NS, CLASSES, POOLS, "101 1 1\n");
    put_chunk(&recording, START_NS + CHUNK_NS,
              CLASSES "55 jdk.ExecutionSample x:11 stackTrace:*26\n",
              CODE "30 3  1 'Job'  2 'run'  3 'step'\n", "55 18446744073709551615 1\n");
    PROFILES(list);
    assert_ok(jfr_read(recording.data, recording.len, &(struct jfr_options){1}, &list));
    assert_column(&list.items[0], 0, CPU, "App.main;App.work 1\nJob.run;Job.step 1\n");
    assert_int_equal(list.items[0].profile->time_ns, START_NS);
    assert_int_equal(list.items[0].profile->duration_ns, 2 * CHUNK_NS);
}

TEST(jfr_strings_may_be_pooled_or_in_any_of_javas_encodings)
{
    PROFILES(list);
    assert_ok(read_chunk(CLASSES,
                         CODE "30 4  1 x02 9  2 x04 3 55357 56613 55357  3 x05 1 xe9 "
                              "4 '\xed\xa0\xbd\xed\xb4\xa5\xff'\n20 1  9 '订单'\n",
                         "101 1 1\n101 2 1\n", &(struct jfr_options){1}, &list));
    assert_column(&list.items[0], 0, CPU,
                  "[truncated];订单.🔥\ufffd;🔥\ufffd 1\n订单.🔥\ufffd;订单.é 1\n");
}

static const char *label_of(const struct pyro_profile *p, uint32_t sample, const char *key)
{
    size_t count;
    const struct label *labels = profile_labels(p, profile_sample(p, sample)->labels, &count);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(profile_string(p, labels[i].key), key))
            return profile_string(p, labels[i].text);
    return "";
}

TEST(jfr_samples_get_the_labels_of_their_context_and_span)
{
    // Context 5 is {1: 2}, and the strings are 1 "region", 2 "eu" and 3 "GET".
    const char snapshot[] = "\x0a\x0a\x08\x05\x12\x06\x0a\x04\x08\x01\x10\x02"
                            "\x12\x0a\x08\x01\x12\x06region\x12\x06\x08\x02\x12\x02"
                            "eu\x12\x07\x08\x03\x12\x03GET";
    const char *events = "107 107 'event' 'cpu'\n108 1 1 5 18446744073709551614 3 1 171 1\n"
                         "108 1 1 6 0 0 0 0 1\n";
    PROFILES(list);
    struct jfr_options options = {1, snapshot, sizeof snapshot - 1};
    assert_ok(read_chunk(CLASSES, POOLS, events, &options, &list));
    const struct pyro_profile *p = list.items[0].profile;
    assert_string_equal(label_of(p, 0, "region"), "eu");
    assert_string_equal(label_of(p, 0, "span_name"), "GET");
    assert_string_equal(label_of(p, 0, "span_id"), "fffffffffffffffe");
    assert_string_equal(label_of(p, 0, "trace_id"), "000000000000000100000000000000ab");
    assert_string_equal(label_of(p, 1, "jfr_event"), "cpu");
    assert_string_equal(label_of(p, 1, "region"), "");
    assert_string_equal(label_of(p, 1, "span_id"), "");
    options.labels_len--;
    assert_error(read_chunk(CLASSES, POOLS, events, &options, &list), "the labels are damaged");
}

TEST(generated_classes_and_unpacked_libraries_lose_their_serial_numbers)
{
    const char *cases[][2] = {
        {"App$$Lambda$14/0x0000000800c01000", "App$$Lambda_"},
        {"App$$Lambda$14+0x0000000800c01000.1175962212", "App$$Lambda_"},
        {"App$$Lambda.0x00007f", "App$$Lambda_"},
        {"App$$LambdaHelper", "App$$LambdaHelper"},
        {"jdk/internal/reflect/GeneratedMethodAccessor31",
         "jdk/internal/reflect/GeneratedMethodAccessor_"},
        {"Cart$$EnhancerBySpringCGLIB$$1x2", "Cart$$EnhancerBySpringCGLIB$$_"},
        {"/tmp/libzstd-jni-1.5.1-16931311898282279136.so (deleted)", "libzstd-jni-_.so"},
        {"libasyncProfiler-linux-x64-86b1d2a7.so", "libasyncProfiler-_.so"},
        {"libjvm.so", "libjvm.so"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buf_deinit) struct buf name = {0};
        buf_puts(&name, cases[i][0]);
        jfr_normalise_class(&name);
        assert_string_equal(buf_str(&name), cases[i][1]);
    }
}

TEST(joined_lock_profiles_keep_their_columns_apart)
{
    PROFILES(list);
    assert_ok(read_chunk(CLASSES, POOLS, "104 10 1\n105 20 1\n101 2 1\n", NULL, &list));
    AUTO(profile_release) struct pyro_profile *p = NULL;
    assert_ok(profile_list_join(&list, &p));
    size_t column;
    assert_ok(profile_find_column(p, "mutex_delay", &column));
    assert_string_equal(folded_text(p, column), "App.main;App.work 5\n");
    assert_ok(profile_find_column(p, "block_delay", &column));
    assert_string_equal(folded_text(p, column), "App.main;App.work 10\n");
    assert_string_equal(folded_text(p, profile_default_column(p)),
                        "[truncated];App.main;read 10000000\n");
    assert_int_equal(p->time_ns, START_NS);
}

TEST(a_damaged_recording_is_refused_with_the_byte)
{
    PROFILES(list);
    assert_error(read_chunk(CLASSES, POOLS, "101 1\n", NULL, &list), "the event at byte");
    assert_error(read_chunk(CLASSES, "77 1 1 1\n", "", NULL, &list), "the constant pool at byte");
    assert_error(read_chunk("5 A a:6\n", "", "", NULL, &list), "uses class 6 without declaring");
    assert_error(read_chunk("5 A a:5\n", "5 1 1\n", "", NULL, &list), "the constant pool at byte");

    AUTO(buf_deinit) struct buf recording = {0};
    put_chunk(&recording, START_NS, CLASSES, POOLS, "101 1 1\n");
    for (size_t len = 4; len < recording.len; len++)
        assert_error(jfr_read(recording.data, len, NULL, &list), "at byte 0 is truncated");
    buf_puts(&recording, "more");
    assert_error(jfr_read(recording.data, recording.len, NULL, &list), "no chunk starts at byte");
    memset(recording.data + 16, 0, 16);
    assert_error(jfr_read(recording.data, recording.len, NULL, &list), "still being recorded");
    assert_int_equal(list.len, 0);
}

TEST(jfr_values_that_take_no_bytes_cannot_multiply)
{
    AUTO(buf_deinit) struct buf classes = {0};
    buf_puts(&classes, "2 Empty\n");
    for (int id = 3; id < 16; id++)
        buf_printf(&classes, "%d Level a:%d b:%d c:%d d:%d e:%d\n", id, id - 1, id - 1, id - 1,
                   id - 1, id - 1);
    PROFILES(list);
    assert_error(read_chunk(buf_str(&classes), "15 1 1\n", "", NULL, &list), "far more values");
}

TEST(jfr_methods_cannot_multiply_the_name_of_their_class)
{
    enum {
        METHODS = 2500,
        CLASS_NAME_LEN = 40000,
        PADDING_LEN = 2 << 20
    };
    AUTO(buf_deinit) struct buf pools = {0};
    buf_printf(&pools, "21 1 1 0\n22 1 1 '%*s'\n26 1 1 x00 %d", PADDING_LEN, "", METHODS);
    for (int id = 1; id <= METHODS; id++)
        buf_printf(&pools, " %d 0", id);
    buf_printf(&pools, "\n28 %d", METHODS);
    for (int id = 1; id <= METHODS; id++)
        buf_printf(&pools, " %d 1 %d", id, id);
    buf_printf(&pools, "\n30 %d 0 '%*s'", METHODS + 1, CLASS_NAME_LEN, "");
    for (int id = 1; id <= METHODS; id++)
        buf_printf(&pools, " %d 'm%d'", id, id);
    buf_puts(&pools, "\n");
    PROFILES(list);
    assert_error(read_chunk(CLASSES, buf_str(&pools), "104 1 1\n", NULL, &list),
                 "far more frames and names");
}
