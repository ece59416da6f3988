#include "store/vector.h"

#include <string.h>

#include "store/read.h"
#include "store/scan.h"
#include "support/profiles.h"
#include "support/stores.h"
#include "support/test.h"

static struct buf packed(const struct vector_pair *pairs, size_t count)
{
    AUTO(vector_deinit) struct vector vector = {0};
    for (size_t i = 0; i < count; i++)
        assert_true(vector_push(&vector, pairs[i].stack, pairs[i].value, &(struct span_ids){0}));
    struct buf out = {0};
    vector_pack(&vector, &out);
    return out;
}

TEST(a_vector_adds_each_stacks_values_and_costs_at_most_two_bytes_for_a_sampled_one)
{
    struct vector_pair pairs[] = {{3, 30000000}, {2, 10000000}, {9, 70000000}, {3, 20000000}};
    AUTO(buf_deinit) struct buf bytes = packed(pairs, ARRAY_LEN(pairs));
    assert_in_range(bytes.len, 1, 4 + 2 + 3 * 2);

    int64_t sums[4] = {0, 0, 5, 0};
    assert_ok(vector_add(reader_of(bytes.data, bytes.len), 2, sums, 4));
    assert_memory_equal(sums, ((int64_t[]){0, 140000000, 20000005, 100000000}), sizeof sums);
}

TEST(a_vector_that_is_cut_short_is_an_error)
{
    struct vector_pair pairs[] = {{0, 1}, {1, 300}};
    AUTO(buf_deinit) struct buf bytes = packed(pairs, ARRAY_LEN(pairs));
    int64_t sums[2] = {0};
    for (size_t len = 0; len < bytes.len; len++)
        assert_error(vector_add(reader_of(bytes.data, len), 1, sums, 2), "vector");
}

static struct pyro_error *want_all(void *context, struct series_labels labels,
                                   struct series_tag *tag)
{
    (void)context, (void)labels;
    tag->is_wanted = true;
    return NULL;
}

static struct pyro_error *keep_profile(void *context, const struct stored_profile *profile,
                                       struct series_tag tag)
{
    (void)tag;
    *(struct stored_profile *)context = *profile;
    return NULL;
}

static void assert_spans_kept(struct test_store *t)
{
    AUTO(store_view_deinit) struct store_view view = {t->store};
    struct stored_profile row = {0};
    assert_ok(store_scan(&view, &(struct store_scan){TEST_TENANT, .end_ms = INT64_MAX,
                                                     .on_series = want_all,
                                                     .on_profile = keep_profile, .context = &row}));
    assert_int_equal(row.total, 10);
    assert_int_equal(row.duration_ns, 15000000000);

    AUTO(store_reader_deinit) struct store_reader reader = {&view};
    AUTO(vector_deinit) struct vector vector = {0};
    assert_ok(store_reader_open(&reader, row.bundle));
    assert_ok(store_reader_spans(&reader, &row, &vector));
    assert_int_equal(vector.spans.len, 1);
    assert_int_equal(vector.spans.items[0].value, 6);
    struct span_ids expected = {{0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd, 0xef}, {[15] = 0xf1}};
    assert_memory_equal(&vector.spans.items[0].ids, &expected, sizeof expected);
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
    assert_spans_kept(&t);
    compact(&t);
    assert_spans_kept(&t);
}
