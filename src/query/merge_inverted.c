// Each stack has a cursor, which starts at its leaf and climbs. A node owns a run of cursors, and
// finds its children by sorting them by the names that they are at.
#include "query/merge_inverted.h"

#include <string.h>

#include "query/lens.h"
#include "query/merge.h"
#include "query/tree_search.h"

enum {
    BYTES_PER_NODE = 256 // here, in the result, in the message and as JSON
};

struct cursor {
    int64_t value;
    uint32_t call; // 0 once it has passed its root
    uint32_t side;
};

struct inverted_node {
    int64_t totals[FLAME_SIDES], selves[FLAME_SIDES];
    uint32_t name, parent, depth;
    size_t first, count; // its cursors
};

struct inverter {
    struct meter meter;
    const struct sample_filter *filter;
    struct intern names, other_than;
    VEC(struct trie_node) calls; // of all parts, side by side
    VEC(struct cursor) cursors, sorted;
    uint32_t side; // that is being read
    int64_t scales[FLAME_SIDES];

    VEC(struct inverted_node) nodes, children;
    VEC(uint32_t) pending, child_of_name; // the latter has an index, plus 1
    struct largest largest;
};

static void inverter_deinit(struct inverter *inverter)
{
    intern_deinit(&inverter->names);
    intern_deinit(&inverter->other_than);
    vec_deinit(&inverter->calls);
    vec_deinit(&inverter->cursors);
    vec_deinit(&inverter->sorted);
    vec_deinit(&inverter->nodes);
    vec_deinit(&inverter->children);
    vec_deinit(&inverter->pending);
    vec_deinit(&inverter->child_of_name);
    largest_deinit(&inverter->largest);
}

static struct pyro_error *count_memory(struct inverter *inverter)
{
    return meter_set(&inverter->meter, METER_ANSWER,
                     inverter->calls.cap * sizeof(struct trie_node) +
                         2 * inverter->cursors.cap * sizeof(struct cursor) +
                         answer_bytes_of(&inverter->names) + inverter->nodes.len * BYTES_PER_NODE);
}

static struct pyro_error *add_part(void *context, const struct merge_part *part)
{
    struct inverter *inverter = context;
    const struct call_table *calls = part->calls;
    AUTO_FREE int64_t *selves = call_table_selves(calls, part->sums);
    AUTO_FREE uint32_t *ours = calloc(calls->count, sizeof *ours); // at first, whether it is used
    AUTO_FREE uint32_t *names = calloc(calls->name_count, sizeof *names); // plus 1
    if (!selves || !ours || !names)
        return error_no_memory();
    for (size_t call = calls->count - 1; call > 0; call--)
        ours[calls->parents[call]] |= ours[call] |= selves[call] > 0;
    ours[0] = 0;
    for (size_t call = 0; call < calls->count; call++) {
        if (ours[call]) {
            const char *text = calls->texts[calls->names[call]];
            uint32_t *name = &names[calls->names[call]];
            *name = *name ?: intern_add(&inverter->names, text, strlen(text)) + 1;
            ours[call] = (uint32_t)inverter->calls.len;
            if (!*name || !vec_push(&inverter->calls,
                                    (struct trie_node){ours[calls->parents[call]], *name - 1}))
                return error_no_memory();
        }
        if (selves[call] > 0 &&
            !vec_push(&inverter->cursors,
                      (struct cursor){selves[call], ours[call], inverter->side}))
            return error_no_memory();
    }
    return count_memory(inverter);
}

static struct pyro_error *read_side(struct inverter *inverter, struct store *store,
                                    struct query query, struct rounding *rounding)
{
    query.filter.call_site.len = query.filter.other_than.len = 0;
    AUTO(merge_plan_deinit) struct merge_plan plan = {0};
    TRY(merge_plan_make(&plan, store, &query, &inverter->meter, (struct string_list){0}));
    *rounding = plan.rounding;
    return merge_run(&plan, &(struct merge){add_part, inverter});
}

static int64_t size_of(const struct inverter *inverter, const struct inverted_node *node)
{
    return MAX(MAX(node->totals[0] / inverter->scales[0], node->totals[1] / inverter->scales[1]),
               1);
}

// Makes `children`, and moves their cursors up and into their runs.
static bool find_children(struct inverter *inverter, struct inverted_node *node, uint32_t index)
{
    const struct trie_node *calls = inverter->calls.items;
    struct cursor *cursors = inverter->cursors.items + node->first;
    uint32_t *slots = inverter->child_of_name.items;
    inverter->children.len = inverter->sorted.len = 0;
    for (const struct cursor *cursor = cursors; cursor < cursors + node->count; cursor++) {
        if (!cursor->call) {
            node->selves[cursor->side] = add_saturating(node->selves[cursor->side], cursor->value);
            continue;
        }
        uint32_t name = calls[cursor->call].key;
        struct inverted_node fresh = {.name = name, .parent = index, .depth = node->depth + 1};
        if (!vec_push(&inverter->sorted, *cursor) ||
            (!slots[name] && !vec_push(&inverter->children, fresh)))
            return false;
        slots[name] = slots[name] ?: (uint32_t)inverter->children.len;
        struct inverted_node *child = &inverter->children.items[slots[name] - 1];
        child->totals[cursor->side] = add_saturating(child->totals[cursor->side], cursor->value);
        child->count++;
    }
    size_t next = node->first;
    vec_each (child, &inverter->children) {
        child->first = next;
        next += child->count;
        child->count = 0;
    }
    vec_each (cursor, &inverter->sorted) {
        struct inverted_node *child = &inverter->children.items[slots[calls[cursor->call].key] - 1];
        inverter->cursors.items[child->first + child->count++] =
            (struct cursor){cursor->value, calls[cursor->call].parent, cursor->side};
    }
    vec_each (child, &inverter->children)
        slots[child->name] = 0;
    return true;
}

static size_t site_steps(const struct inverter *inverter)
{
    return inverter->filter->call_site.len + (inverter->filter->other_than.len > 0);
}

static bool is_on_site(const struct inverter *inverter, const struct inverted_node *node)
{
    struct string_list site = inverter->filter->call_site;
    const char *name = intern_data(&inverter->names, node->name);
    if (node->depth <= site.len)
        return !strcmp(name, site.items[node->depth - 1]);
    return node->depth > site_steps(inverter) ||
           intern_find(&inverter->other_than, name, strlen(name)) == INTERN_NONE;
}

static bool is_shown(const struct inverter *inverter, const struct inverted_node *node)
{
    return node->depth <= inverter->filter->call_site.len ||
           size_of(inverter, node) > largest_floor(&inverter->largest);
}

// The floor only rises, so what is too small when it is found or taken up stays so.
static struct pyro_error *search(struct inverter *inverter)
{
    while (inverter->pending.len) {
        uint32_t index = inverter->pending.items[--inverter->pending.len];
        struct inverted_node *node = &inverter->nodes.items[index];
        if (!is_shown(inverter, node))
            continue;
        if (!find_children(inverter, node, index))
            return error_no_memory();
        if (node->depth < site_steps(inverter))
            memset(node->selves, 0, sizeof node->selves);
        vec_each (child, &inverter->children)
            if (is_on_site(inverter, child) &&
                (!vec_push(&inverter->pending, (uint32_t)inverter->nodes.len) ||
                 !vec_push(&inverter->nodes, *child) ||
                 !largest_offer(&inverter->largest, size_of(inverter, child))))
                return error_no_memory();
        TRY(count_memory(inverter));
    }
    return NULL;
}

static struct pyro_error *make_tree(const struct inverter *inverter, size_t side,
                                    struct call_tree *tree)
{
    const struct inverted_node *nodes = inverter->nodes.items;
    AUTO_FREE uint32_t *places = calloc(inverter->nodes.len, sizeof *places);
    if (!places)
        return error_no_memory();
    TRY(call_tree_init(tree));
    call_tree_add_self(tree, CALL_TREE_ROOT, nodes->selves[side]);
    for (size_t i = 1; i < inverter->nodes.len; i++) {
        const struct inverted_node *node = &nodes[i];
        if (!node->totals[side] || !is_shown(inverter, &nodes[node->parent]))
            continue;
        bool shows = is_shown(inverter, node);
        const char *text = shows ? intern_data(&inverter->names, node->name) : FRAME_OTHER;
        places[i] = call_tree_add_child(tree, places[node->parent],
                                        call_tree_add_name(tree, text, strlen(text)));
        call_tree_add_self(tree, places[i], shows ? node->selves[side] : node->totals[side]);
    }
    return call_tree_finish(tree);
}

struct pyro_error *merge_inverted(struct store *store, const struct query *queries, size_t count,
                                  int64_t max_nodes, struct call_tree *trees)
{
    TRY(query_check_max_nodes(max_nodes));
    AUTO(inverter_deinit)
    struct inverter inverter = {{&queries->limits},
                                &queries->filter,
                                .largest.count =
                                    1 + ((size_t)max_nodes ?: FLAME_GRAPH_DEFAULT_NODES)};
    TRY(intern_all(&inverter.other_than, queries->filter.other_than));
    if (!vec_resize(&inverter.calls, 1))
        return error_no_memory();
    struct rounding roundings[FLAME_SIDES] = {{1}, {1}};
    for (; inverter.side < count; inverter.side++)
        TRY(read_side(&inverter, store, queries[inverter.side], &roundings[inverter.side]));

    struct inverted_node root = {.count = inverter.cursors.len};
    vec_each (cursor, &inverter.cursors)
        root.totals[cursor->side] = add_saturating(root.totals[cursor->side], cursor->value);
    scales_by_share(root.totals, inverter.scales);
    if (!vec_push(&inverter.nodes, root) || !vec_push(&inverter.pending, 0) ||
        !vec_reserve(&inverter.cursors, 1) ||
        !vec_resize(&inverter.child_of_name, intern_count(&inverter.names)))
        return error_no_memory();
    TRY(search(&inverter));
    for (size_t side = 0; side < count; side++) {
        TRY(make_tree(&inverter, side, &trees[side]));
        TRY(round_tree(&trees[side], roundings[side]));
    }
    return NULL;
}
