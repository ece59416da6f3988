#include "query/heatmap.h"

#include <inttypes.h>

#include "support/test.h"
#include "support/uploads.h"

#define SPAN_A "00000000000000aa"
#define SPAN_B "00000000000000bb"
#define TRACE "0123456789abcdef0123456789abcdef"

static struct heatmap_list heatmaps(struct test_store *t, bool of_spans)
{
    struct query query = query_of(t, "{}");
    query.end_ms = 25;
    const char *group_by = "pod";
    struct timeline_options options = {10, &group_by, 1, .with_exemplars = true};
    struct heatmap_list list;
    assert_ok(query_heatmaps(t->store, &query, &options, of_spans, &t->arena, &list));
    return list;
}

// Returns a line "LABELS TIME: BUCKETxCOUNT... (EXEMPLAR)..." for each slot.
static const char *slots_text(struct test_store *t, struct heatmap_list list)
{
    AUTO(buf_deinit) struct buf text = {0};
    for (const struct heatmap *map = list.items; map < list.items + list.len; map++) {
        for (const struct heat_slot *slot = map->slots; slot < map->slots + map->slot_count;
             slot++) {
            buf_printf(&text, "%s %" PRId64 ":", labels_text(t, map->labels), slot->time_ms);
            for (int i = 0; i < HEATMAP_BUCKETS; i++)
                if (slot->counts[i])
                    buf_printf(&text, " %dx%d", i, slot->counts[i]);
            for (size_t i = 0; i < slot->exemplar_count; i++)
                buf_printf(&text, " (%" PRId64 ")", slot->exemplars[i].value);
            buf_puts(&text, "\n");
        }
    }
    return arena_strdup(&t->arena, buf_str(&text));
}

TEST(a_heatmap_counts_whole_uploads_in_buckets_that_all_groups_share)
{
    TEST_STORE(t);
    assert_int_equal(heatmaps(&t, false).len, 0);
    put_upload(&t, (struct test_upload){"pod=a", 1, .samples = "x 100"});
    assert_string_equal(slots_text(&t, heatmaps(&t, false)), "pod=a 10: 19x1 (100)\n");
    put_upload(&t, (struct test_upload){"pod=a", 2, .samples = "x 100\nx 9 job=j"});
    put_upload(&t, (struct test_upload){"pod=a", 10, .samples = "x 110"});
    put_upload(&t, (struct test_upload){"pod=b", 25, .samples = "x 300"});
    struct heatmap_list list = heatmaps(&t, false);
    assert_string_equal(slots_text(&t, list), "pod=a 10: 0x2 1x1 (110) (109)\n"
                                              "pod=b 30: 19x1 (300)\n");
    assert_int_equal(list.floors[0], 100);
    assert_int_equal(list.floors[19], 290);
}

TEST(a_span_heatmap_joins_a_spans_stacks_and_series_within_an_upload)
{
    TEST_STORE(t);
    put_upload(&t, (struct test_upload){"pod=a", 1,
                                        .samples = "idle 1000\n"
                                                   "x 1 span_id=" SPAN_A "\n"
                                                   "x 2 span_id=" SPAN_B ",trace_id=" TRACE "\n"
                                                   "y 4 span_id=" SPAN_A "\n"
                                                   "y 17 job=j,span_id=" SPAN_A "\n"});
    struct heatmap_list list = heatmaps(&t, true);
    assert_string_equal(slots_text(&t, list), "pod=a 10: 0x1 19x1 (22) (2)\n");
    const struct exemplar *exemplars = list.items->slots->exemplars;
    assert_string_equal(exemplars[0].span_id, SPAN_A);
    assert_string_equal(exemplars[0].trace_id, "");
    assert_string_equal(exemplars[1].trace_id, TRACE);
}
