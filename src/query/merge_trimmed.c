#include "query/merge_trimmed.h"

#include "query/merge.h"
#include "query/tree_search.h"

enum {
    MOST_PARTS_SUMMARISED = 2
};

struct side {
    struct trimming *trimming;
    struct merge_plan plan;
    enum part_wish *wishes;
    struct buf *packed; // the tree of each part
};

struct trimming {
    struct meter meter;
    size_t max_nodes;
    bool is_by_share;
    struct side sides[FLAME_SIDES];
    size_t side_count;
    atomic_size_t packed_bytes;
};

static void trimming_deinit(struct trimming *trimming)
{
    for (struct side *side = trimming->sides; side < trimming->sides + FLAME_SIDES; side++) {
        for (size_t i = 0; side->packed && i < side->plan.part_ends.len; i++)
            buf_deinit(&side->packed[i]);
        free(side->packed);
        free(side->wishes);
        merge_plan_deinit(&side->plan);
    }
}

static struct pyro_error *pack_part(void *context, const struct merge_part *part)
{
    struct side *side = context;
    struct buf *packed = &side->packed[part->index];
    side->trimming->packed_bytes -= packed->len;
    buf_deinit(packed);
    if (part->summary) {
        *packed = *part->summary;
        *part->summary = (struct buf){0};
    } else {
        // Among many parts, a node that is large in all is too often small in one.
        bool summarises = side->wishes[part->index] == PART_SUMMARY &&
                          side->plan.part_ends.len <= MOST_PARTS_SUMMARISED;
        size_t most_nodes = summarises ? 3 * side->trimming->max_nodes : 0;
        TRY(packed_tree_write(part->calls, part->sums, most_nodes, packed));
    }
    side->wishes[part->index] = PART_SKIPPED;
    size_t before = atomic_fetch_add(&side->trimming->packed_bytes, packed->len);
    return meter_set(&side->trimming->meter, METER_KEPT, before + packed->len);
}

static struct pyro_error *plan_side(struct trimming *trimming, struct store *store,
                                    const struct query *query)
{
    struct side *side = &trimming->sides[trimming->side_count++];
    side->trimming = trimming;
    TRY(merge_plan_make(&side->plan, store, query, &trimming->meter, (struct string_list){0}));
    side->wishes = calloc(side->plan.part_ends.len + 1, sizeof *side->wishes);
    side->packed = calloc(side->plan.part_ends.len + 1, sizeof *side->packed);
    return side->wishes && side->packed ? NULL : error_no_memory();
}

// A summary lacks what was small in its block. If the search needs some of that, the part is to be
// read in full, and *is_done stays false.
static struct pyro_error *attempt(struct trimming *trimming, struct call_tree *trees, bool *is_done)
{
    AUTO(tree_search_deinit)
    struct tree_search search = {trimming->max_nodes, &trimming->meter,
                                 .is_by_share = trimming->is_by_share};
    for (size_t i = 0; i < trimming->side_count; i++) {
        struct side *side = &trimming->sides[i];
        search.scales[i] = trimming->side_count > 1 ? side->plan.rounding.scale : 1;
        TRY(merge_run(&side->plan, &(struct merge){pack_part, side, .wishes = side->wishes}));
        for (size_t part = 0; part < side->plan.part_ends.len; part++)
            TRY(tree_search_add(&search, i, &side->packed[part]));
    }
    TRY(tree_search_run(&search));
    *is_done = true;
    for (size_t i = 0, number = 0; i < trimming->side_count; i++) {
        for (size_t part = 0; part < trimming->sides[i].plan.part_ends.len; part++) {
            if (tree_search_lacks(&search, number++)) {
                trimming->sides[i].wishes[part] = PART_SUMS;
                *is_done = false;
            }
        }
    }
    for (size_t i = 0; *is_done && i < trimming->side_count; i++) {
        TRY(tree_search_result(&search, i, &trees[i]));
        TRY(round_tree(&trees[i], trimming->sides[i].plan.rounding));
    }
    return NULL;
}

struct pyro_error *merge_trimmed(struct store *store, const struct query *queries, size_t count,
                                 int64_t max_nodes, bool is_by_share, struct call_tree *trees)
{
    TRY(query_check_max_nodes(max_nodes));
    AUTO(trimming_deinit)
    struct trimming trimming = {
        {&queries->limits}, (size_t)max_nodes ?: FLAME_GRAPH_DEFAULT_NODES, is_by_share};
    for (size_t i = 0; i < count; i++)
        TRY(plan_side(&trimming, store, &queries[i]));
    for (bool is_done = false; !is_done;)
        TRY(attempt(&trimming, trees, &is_done));
    return NULL;
}
