#include "query/change/suspects.h"

#include <math.h>
#include <string.h>

// A set that holds nearly everything is compared with next to nothing.
#define LARGEST_SHARE 0.9

/** To which a node's total adds, or 0. Under recursion only the outermost of a kind does. */
struct node_suspects {
    uint32_t total, call;
};

enum {
    IN_SLICE,
    SQUARES,
    PRODUCTS // with the slice's total
};

void suspects_deinit(struct suspects *suspects)
{
    vec_deinit(&suspects->all);
    free(suspects->of_nodes);
    free(suspects->values);
    free(suspects->moments);
}

static struct pyro_error *list_suspects(struct suspects *suspects)
{
    const struct call_tree *tree = &suspects->evidence->tree;
    for (uint32_t name = 0; name < intern_count(&tree->names); name++)
        if (!vec_push(&suspects->all, (struct suspect){FINDING_SELF, name, 0, UINT32_MAX}) ||
            !vec_push(&suspects->all, (struct suspect){FINDING_TOTAL, name, 0, UINT32_MAX}))
            return error_no_memory();
    AUTO(map_deinit) struct map calls = {0};
    for (size_t i = 1; i < tree->nodes.len; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        suspects->of_nodes[i].total = 2 * node->name + 1;
        for (size_t id = 2 * (size_t)node->name; id <= 2 * (size_t)node->name + 1; id++)
            suspects->all.items[id].depth = MIN(suspects->all.items[id].depth, node->depth);
        if (node->depth < 2)
            continue;
        uint32_t caller = tree->nodes.items[node->parent].name;
        struct map_entry *call = map_put(&calls, (uint64_t)caller << 32 | node->name);
        if (!call ||
            (!call->number && !vec_push(&suspects->all, (struct suspect){FINDING_CALL, caller,
                                                                         node->name, node->depth})))
            return error_no_memory();
        call->number = call->number ?: suspects->all.len - 1;
        suspects->of_nodes[i].call = (uint32_t)call->number;
    }
    return NULL;
}

static struct pyro_error *drop_inner_repeats(struct suspects *suspects)
{
    const struct call_tree *tree = &suspects->evidence->tree;
    const struct call_node *nodes = tree->nodes.items;
    AUTO_FREE bool *is_open = calloc(suspects->all.len, sizeof *is_open);
    if (!is_open)
        return error_no_memory();
    for (uint32_t i = 1; i < tree->nodes.len; i++) {
        for (uint32_t left = i - 1; left != nodes[i].parent; left = nodes[left].parent)
            is_open[suspects->of_nodes[left].total] = is_open[suspects->of_nodes[left].call] =
                false;
        struct node_suspects *own = &suspects->of_nodes[i];
        own->total = is_open[own->total] ? 0 : own->total;
        own->call = is_open[own->call] ? 0 : own->call;
        is_open[own->total] = is_open[own->call] = true;
    }
    return NULL;
}

struct pyro_error *suspects_init(struct suspects *suspects, const struct evidence *evidence)
{
    suspects->evidence = evidence;
    suspects->of_nodes = calloc(evidence->tree.nodes.len, sizeof *suspects->of_nodes);
    suspects->values = calloc(evidence->tree.nodes.len, sizeof *suspects->values);
    if (!suspects->of_nodes || !suspects->values)
        return error_no_memory();
    TRY(list_suspects(suspects));
    if (!(suspects->moments = calloc(suspects->all.len + 1, sizeof *suspects->moments)))
        return error_no_memory();
    return drop_inner_repeats(suspects);
}

// Sets each suspect's IN_SLICE, and returns the slice's total.
static double sum_slice(struct suspects *suspects, const struct slice *slice, const bool *counted)
{
    const struct evidence *evidence = suspects->evidence;
    const struct call_node *nodes = evidence->tree.nodes.items;
    double *values = suspects->values, (*moments)[3] = suspects->moments;
    values[CALL_TREE_ROOT] = 0;
    for (size_t i = slice->first; i < slice->end; i++) {
        uint32_t node = evidence->readings.items[i].node;
        values[node] = counted[node] ? evidence->readings.items[i].value / evidence->quantum : 0;
        moments[2 * (size_t)nodes[node].name][IN_SLICE] += values[node];
    }
    for (size_t node = evidence->tree.nodes.len - 1; node > 0; node--) {
        if (values[node] <= 0)
            continue;
        moments[suspects->of_nodes[node].total][IN_SLICE] += values[node];
        moments[suspects->of_nodes[node].call][IN_SLICE] += values[node];
        values[nodes[node].parent] += values[node];
        values[node] = 0;
    }
    moments[0][IN_SLICE] = 0;
    return values[CALL_TREE_ROOT];
}

// A suspect varies by what its share of a slice does, so that a wave of load is no variation.
static void count_side(struct suspects *suspects, size_t side, const bool *counted)
{
    double(*moments)[3] = suspects->moments;
    double slices = 0, total = 0, squares = 0, products = 0, extent_squares = 0;
    memset(moments, 0, suspects->all.len * sizeof *moments);
    vec_each (suspect, &suspects->all)
        suspect->sums[side] = 0;
    vec_each (slice, &suspects->evidence->slices) {
        if (slice->side != side)
            continue;
        double in_slice = sum_slice(suspects, slice, counted);
        slices++;
        total += in_slice;
        squares += in_slice * in_slice;
        products += in_slice * slice->extent;
        extent_squares += slice->extent * slice->extent;
        for (size_t id = 0; id < suspects->all.len; id++) {
            double value = moments[id][IN_SLICE];
            suspects->all.items[id].sums[side] += value;
            moments[id][SQUARES] += value * value;
            moments[id][PRODUCTS] += value * in_slice;
            moments[id][IN_SLICE] = 0;
        }
    }
    double bessel = slices > 1 ? slices / (slices - 1) : 0;
    for (size_t id = 0; id < suspects->all.len; id++) {
        struct suspect *suspect = &suspects->all.items[id];
        double share = total > 0 ? suspect->sums[side] / total : 0;
        double residues =
            moments[id][SQUARES] - 2 * share * moments[id][PRODUCTS] + share * share * squares;
        suspect->variances[side] = bessel * residues / pow(1 - fmin(share, LARGEST_SHARE), 2);
    }
    double rate = total / suspects->evidence->extents[side];
    suspects->whole.sums[side] = total;
    suspects->whole.variances[side] =
        bessel * (squares - 2 * rate * products + rate * rate * extent_squares);
}

void suspects_count(struct suspects *suspects, const bool *counted)
{
    for (size_t side = 0; side < SIDES; side++)
        count_side(suspects, side, counted);
}

void suspects_mark(const struct suspects *suspects, const struct suspect *suspect, bool *inside)
{
    const struct call_tree *tree = &suspects->evidence->tree;
    size_t id = (size_t)(suspect - suspects->all.items);
    inside[CALL_TREE_ROOT] = false;
    for (size_t i = 1; i < tree->nodes.len; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        inside[i] = suspect->scope == FINDING_SELF
                        ? node->name == suspect->function
                        : inside[node->parent] || suspects->of_nodes[i].total == id ||
                              suspects->of_nodes[i].call == id;
    }
}
