#include "store/vector.h"

#include <string.h>

#include "base/file.h"
#include "store/read.h"
#include "store/segment.h"
#include "support/profiles.h"
#include "support/stores.h"
#include "support/test.h"

static struct buf packed(struct vector_entry *entries, size_t count)
{
    struct buf out = {0};
    vector_pack(&(vector_entries){entries, count, count}, &out);
    return out;
}

TEST(a_vector_adds_each_stacks_values_and_costs_two_bytes_for_a_sampled_one)
{
    struct vector_entry entries[] = {{3, 30000000}, {1, 10000000}, {9, 70000000}, {3, 20000000}};
    AUTO(buf_deinit) struct buf bytes = packed(entries, ARRAY_LEN(entries));
    assert_int_equal(bytes.len, 4 + 1 + 3 * 2);

    int64_t sums[4] = {0, 5, 0, 0}, unknown = 0;
    assert_ok(vector_add(reader_of(bytes.data, bytes.len), sums, 4, &unknown));
    assert_memory_equal(sums, ((int64_t[]){0, 10000005, 0, 50000000}), sizeof sums);
    assert_int_equal(unknown, 70000000);
}

TEST(a_vector_that_is_cut_short_adds_nothing)
{
    struct vector_entry entries[] = {{0, 1}, {1, 300}};
    AUTO(buf_deinit) struct buf bytes = packed(entries, ARRAY_LEN(entries));
    int64_t sums[2] = {0}, unknown = 0;
    for (size_t len = 0; len < bytes.len; len++)
        assert_error(vector_add(reader_of(bytes.data, len), sums, 2, &unknown), "cut short");
    bytes.data[1]--; // the length of the pairs, which now end inside a number
    assert_error(vector_add(reader_of(bytes.data, bytes.len), sums, 2, &unknown), "cut short");
    assert_int_equal(sums[0] | sums[1] | unknown, 0);
}

static struct pyro_error *want_all(void *context, const void *labels, size_t len, bool *wanted)
{
    (void)context, (void)labels, (void)len;
    *wanted = true;
    return NULL;
}

static struct pyro_error *keep_profile(void *context, const struct catalog_profile *profile)
{
    *(struct catalog_profile *)context = *profile;
    return NULL;
}

TEST(a_stored_profile_has_its_total_its_duration_and_its_spans_on_the_side)
{
    TEST_STORE(t);
    AUTO(profile_release) struct pyro_profile *profile = folded("a 4\n");
    profile->duration_ns = 15000000000;
    struct label labels[] = {
        {.key = profile_add_string(profile, "profile_id"),
         .text = profile_add_string(profile, "0123456789abCDef")},
        {.key = profile_add_string(profile, "trace_id"),
         .text = profile_add_string(profile, "000000000000000000000000000000f1")},
    };
    profile_add_sample(profile, profile_sample(profile, 0)->stack,
                       profile_add_labels(profile, labels, 2), (int64_t[]){6});
    assert_ok(put_profile(&t, "__name__=cpu", profile));

    struct catalog_profile row = {0};
    assert_ok(store_scan(t.store, &(struct catalog_scan){TEST_TENANT, .end_ms = INT64_MAX, want_all,
                                                         keep_profile, &row}));
    assert_int_equal(row.total, 10);
    assert_int_equal(row.duration_ns, 15000000000);

    AUTO(buf_deinit) struct buf file = {0};
    assert_ok(file_read(path_in(&t, segment_key(row.place.segment).text), 4096, &file));
    struct reader payload;
    assert_ok(record_open(file.data + row.place.offset, row.place, RECORD_VECTOR, &payload));
    AUTO(vec_deinit) vector_entries spans = {0};
    assert_ok(vector_spans(payload, &spans));
    assert_int_equal(spans.len, 1);
    assert_int_equal(spans.items[0].value, 6);
    struct span_ids expected = {{0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd, 0xef}, {[15] = 0xf1}};
    assert_memory_equal(&spans.items[0].ids, &expected, sizeof expected);
}
