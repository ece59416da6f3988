#include "format/pprof.h"
#include "format/pprof_fields.h"
#include "format/protobuf.h"
#include "support/profiles.h"
#include "support/test.h"

// Appends a message of number fields, given as pairs of field number and value.
#define ENTRY(out, field, ...)                                                                     \
    add_entry(out, field, (uint64_t[]){__VA_ARGS__}, ARRAY_LEN(((uint64_t[]){__VA_ARGS__})))

static void add_entry(struct buf *out, uint32_t field, const uint64_t *pairs, size_t count)
{
    AUTO(buf_deinit) struct buf entry = {0};
    for (size_t i = 0; i < count; i += 2) {
        buf_uleb(&entry, pairs[i] << 3);
        buf_uleb(&entry, pairs[i + 1]);
    }
    protobuf_move(out, field, &entry);
}

static void add_location(struct buf *out, uint64_t id, uint64_t function, size_t line_count)
{
    AUTO(buf_deinit) struct buf location = {0};
    protobuf_number(&location, LOCATION_ID, id);
    for (size_t i = 0; i < line_count; i++)
        ENTRY(&location, LOCATION_LINE, LINE_FUNCTION_ID, function, LINE_NUMBER, (uint64_t)-1);
    protobuf_move(out, PROFILE_LOCATION, &location);
}

// Indexes of the strings that add_header() writes.
enum {
    CPU = 1,
    NANOSECONDS,
    MAIN,
    WORK,
    NEXT_STRING
};

static void add_header(struct buf *out)
{
    const char *strings[] = {"", "cpu", "nanoseconds", "main", "work"};
    for (size_t i = 0; i < ARRAY_LEN(strings); i++)
        protobuf_string(out, PROFILE_STRING, strings[i]);
    ENTRY(out, PROFILE_SAMPLE_TYPE, VALUE_TYPE_TYPE, CPU, VALUE_TYPE_UNIT, NANOSECONDS);
}

// The header, with main as function 1 and location 1.
static void add_main(struct buf *out)
{
    add_header(out);
    ENTRY(out, PROFILE_FUNCTION, FUNCTION_ID, 1, FUNCTION_NAME, MAIN);
    add_location(out, 1, 1, 1);
}

static void assert_reads_as(const struct buf *message, const char *expected)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(pprof_read(message->data, message->len, &profile));
    assert_string_equal(folded_text(profile, 0), expected);
}

// Reads the message, and leaves a valid one in its place for the next case.
static struct pyro_error *fault_in(struct buf *message)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    struct pyro_error *error = pprof_read(message->data, message->len, &profile);
    message->len = 0;
    add_main(message);
    return error;
}

TEST(sparse_ids_unpacked_numbers_unknown_fields_and_any_order_are_legal)
{
    AUTO(buf_deinit) struct buf m = {0};
    ENTRY(&m, PROFILE_SAMPLE, SAMPLE_LOCATION_ID, UINT64_MAX, SAMPLE_VALUE, 3, SAMPLE_LOCATION_ID,
          1, 9, 9);
    add_location(&m, UINT64_MAX, 700, 1);
    ENTRY(&m, 99, 1, 1);
    add_main(&m);
    ENTRY(&m, PROFILE_FUNCTION, FUNCTION_ID, 700, FUNCTION_SYSTEM_NAME, WORK);
    assert_reads_as(&m, "main;work 3\n");
}

TEST(a_profile_needs_no_samples_and_no_symbols)
{
    AUTO(buf_deinit) struct buf m = {0};
    add_header(&m);
    assert_reads_as(&m, "");
    ENTRY(&m, PROFILE_MAPPING, MAPPING_ID, 5, MAPPING_START, 0x1000, MAPPING_FILE, MAIN);
    ENTRY(&m, PROFILE_LOCATION, LOCATION_ID, 1, LOCATION_MAPPING_ID, 5, LOCATION_ADDRESS, 0x1020);
    ENTRY(&m, PROFILE_SAMPLE, SAMPLE_LOCATION_ID, 1, SAMPLE_VALUE, 2);
    assert_reads_as(&m, "main+0x20 2\n");
}

TEST(strings_are_repaired_and_merged_by_content)
{
    AUTO(buf_deinit) struct buf m = {0};
    add_header(&m);
    protobuf_bytes(&m, PROFILE_STRING, "a\xff", 2);
    protobuf_bytes(&m, PROFILE_STRING, "a\0", 2);
    for (uint64_t id = 1; id <= 2; id++) {
        ENTRY(&m, PROFILE_FUNCTION, FUNCTION_ID, id, FUNCTION_NAME, NEXT_STRING + id - 1);
        add_location(&m, id, id, 1);
        ENTRY(&m, PROFILE_SAMPLE, SAMPLE_LOCATION_ID, id, SAMPLE_VALUE, 2);
    }
    assert_reads_as(&m, "a\ufffd 4\n");
}

TEST(functions_that_all_lack_ids_take_those_of_the_locations)
{
    AUTO(buf_deinit) struct buf m = {0};
    add_header(&m);
    ENTRY(&m, PROFILE_FUNCTION, FUNCTION_NAME, MAIN);
    ENTRY(&m, PROFILE_FUNCTION, FUNCTION_NAME, WORK);
    add_location(&m, 8, 8, 1);
    add_location(&m, 3, 3, 1);
    ENTRY(&m, PROFILE_SAMPLE, SAMPLE_LOCATION_ID, 3, SAMPLE_LOCATION_ID, 8, SAMPLE_VALUE, 2);
    assert_reads_as(&m, "main;work 2\n");
}

TEST(dangling_zero_and_repeated_ids_are_refused)
{
    AUTO(buf_deinit) struct buf m = {0};
    add_main(&m);
    ENTRY(&m, PROFILE_SAMPLE, SAMPLE_LOCATION_ID, 2, SAMPLE_VALUE, 1);
    assert_error(fault_in(&m), "the sample at byte 65: no location has id 2");
    add_location(&m, 2, 9, 1);
    assert_error(fault_in(&m), "no function has id 9");
    ENTRY(&m, PROFILE_LOCATION, LOCATION_ID, 2, LOCATION_MAPPING_ID, 1);
    assert_error(fault_in(&m), "no mapping has id 1");
    add_location(&m, 0, 1, 1);
    assert_error(fault_in(&m), "its id is 0");
    ENTRY(&m, PROFILE_FUNCTION, FUNCTION_ID, 1, FUNCTION_NAME, WORK);
    assert_error(fault_in(&m), "id 1 is used twice");
}

TEST(bad_indexes_counts_and_wire_types_are_refused)
{
    AUTO(buf_deinit) struct buf m = {0};
    assert_error(fault_in(&m), "no sample types");
    ENTRY(&m, PROFILE_FUNCTION, FUNCTION_ID, 2, FUNCTION_FILE, NEXT_STRING);
    assert_error(fault_in(&m), "string index 5 is outside the table of 5");
    ENTRY(&m, PROFILE_SAMPLE, SAMPLE_VALUE, 1, SAMPLE_VALUE, 1);
    assert_error(fault_in(&m), "2 values for 1 sample types");
    ENTRY(&m, PROFILE_SAMPLE, SAMPLE_VALUE, 1, SAMPLE_LABEL, 1);
    assert_error(fault_in(&m), "malformed");
    protobuf_number(&m, PROFILE_STRING, 1);
    assert_error(fault_in(&m), "malformed");
    m.len = 0;
    protobuf_string(&m, PROFILE_STRING, "first");
    add_header(&m);
    assert_error(fault_in(&m), "the first string is not empty");
}

TEST(a_small_message_cannot_stand_for_a_huge_profile)
{
    AUTO(buf_deinit) struct buf m = {0};
    add_main(&m);
    add_location(&m, 2, 1, 2000);
    for (int i = 0; i < 2000; i++)
        ENTRY(&m, PROFILE_SAMPLE, SAMPLE_LOCATION_ID, 2, SAMPLE_VALUE, 1);
    assert_error(fault_in(&m), "far more frames");

    static char long_name[100000];
    memset(long_name, 'x', sizeof long_name);
    protobuf_bytes(&m, PROFILE_STRING, long_name, sizeof long_name);
    ENTRY(&m, PROFILE_MAPPING, MAPPING_ID, 1, MAPPING_FILE, NEXT_STRING);
    for (uint64_t id = 2; id < 2000; id++)
        ENTRY(&m, PROFILE_LOCATION, LOCATION_ID, id, LOCATION_MAPPING_ID, 1, LOCATION_ADDRESS, id);
    assert_error(fault_in(&m), "far more bytes of names");
}

// Uses every part of the model: a library before the program, inlining, labels and blank entries.
static struct pyro_profile *rich_profile(void)
{
    struct pyro_profile *p = folded("");
    profile_add_type(p, "cpu", "nanoseconds");
    p->default_type = p->types.items[0].type;
    p->period_type = p->types.items[1];
    p->period = 10, p->time_ns = 20, p->duration_ns = 30;
    assert_true(vec_push(&p->comments, profile_add_string(p, "a comment")));
    struct mapping libz = {0x7000, 0x9000, 0x1000, profile_add_string(p, "/lib/libz.so.1")};
    struct mapping app = {0x400, 0x800, 0, profile_add_string(p, "/bin/app")};
    app.build_id = profile_add_string(p, "ABCD");
    struct function inlined = {.name = profile_add_string(p, "inlined"), .start_line = 4};
    struct line lines[] = {{profile_add_function(p, inlined), 5}, {0, 9}};
    uint32_t stack[] = {0, 0, 0};
    stack[0] = profile_add_location(p, profile_add_mapping(p, libz), 0x7020, NULL, 0);
    stack[1] = profile_add_location(p, profile_add_mapping(p, app), 0x410, lines, 2);
    struct label size = {-8, profile_add_string(p, "size"), 0, p->types.items[0].unit};
    profile_add_sample(p, profile_add_stack(p, stack, 3), profile_add_labels(p, &size, 1),
                       (int64_t[]){3, -30});
    return p;
}

TEST(writing_and_reading_keeps_everything_and_puts_the_program_first)
{
    AUTO(profile_release) struct pyro_profile *original = rich_profile();
    AUTO(buf_deinit) struct buf m = {0};
    assert_ok(pprof_write(original, &m));
    AUTO(profile_release) struct pyro_profile *p = NULL;
    assert_ok(pprof_read(m.data, m.len, &p));

    assert_string_equal(folded_text(p, 0), "[unknown];app+0x10;inlined;libz.so.1+0x1020 3\n");
    assert_int_equal(profile_total(p, 1), -30);
    assert_int_equal(profile_default_column(p), 0);
    assert_string_equal(profile_string(p, p->period_type.unit), "nanoseconds");
    assert_true(p->period == 10 && p->time_ns == 20 && p->duration_ns == 30);
    assert_string_equal(profile_string(p, p->comments.items[0]), "a comment");
    assert_string_equal(profile_string(p, profile_mapping(p, 1)->file), "/bin/app");
    assert_string_equal(profile_string(p, profile_mapping(p, 1)->build_id), "abcd");
    assert_int_equal(profile_function(p, 1)->start_line, 4);
    size_t count;
    const struct label *size = profile_labels(p, profile_sample(p, 0)->labels, &count);
    assert_true(count == 1 && size->number == -8);
    assert_string_equal(profile_string(p, size->unit), "count");
}

TEST(our_message_cut_at_any_byte_is_corrupt)
{
    AUTO(profile_release) struct pyro_profile *original = rich_profile();
    AUTO(buf_deinit) struct buf m = {0};
    assert_ok(pprof_write(original, &m));
    for (size_t len = 0; len < m.len; len++) {
        AUTO(profile_release) struct pyro_profile *p = NULL;
        assert_error(pprof_read(m.data, len, &p), "byte");
    }
}
