#include "profile/call_tree.h"

#include <string.h>

struct pyro_error *call_tree_init(struct call_tree *tree)
{
    call_tree_add_name(tree, "total", strlen("total"));
    return !tree->failed && vec_push(&tree->nodes, (struct call_node){0}) ? NULL
                                                                          : error_no_memory();
}

void call_tree_deinit(struct call_tree *tree)
{
    intern_deinit(&tree->names);
    vec_deinit(&tree->nodes);
    map_deinit(&tree->children);
    tree->failed = false;
}

uint32_t call_tree_add_name(struct call_tree *tree, const char *name, size_t len)
{
    uint32_t id = intern_add(&tree->names, name, len);
    tree->failed |= id == INTERN_NONE;
    return id == INTERN_NONE ? 0 : id;
}

uint32_t call_tree_add_child(struct call_tree *tree, uint32_t parent, uint32_t name)
{
    struct map_entry *entry = map_put(&tree->children, (uint64_t)parent << 32 | name);
    if (entry && entry->number)
        return (uint32_t)entry->number;
    struct call_node child = {
        .name = name, .parent = parent, .depth = tree->nodes.items[parent].depth + 1};
    if (!entry || tree->nodes.len == UINT32_MAX || !vec_push(&tree->nodes, child)) {
        tree->failed = true;
        return CALL_TREE_ROOT;
    }
    entry->number = tree->nodes.len - 1;
    return (uint32_t)entry->number;
}

void call_tree_add_self(struct call_tree *tree, uint32_t node, int64_t value)
{
    int64_t *self = &tree->nodes.items[node].self;
    *self = add_saturating(*self, MAX(value, 0));
}

void call_tree_add_path(struct call_tree *tree, const uint32_t *names, size_t depth, int64_t value)
{
    uint32_t node = CALL_TREE_ROOT;
    for (size_t i = 0; i < depth; i++)
        node = call_tree_add_child(tree, node, names[i]);
    call_tree_add_self(tree, node, value);
}

struct pyro_error *call_tree_of_profile(struct call_tree *tree, const struct pyro_profile *profile,
                                        size_t column)
{
    return call_tree_of_renamed(tree, profile, column, (struct frame_renamer){0});
}

struct pyro_error *call_tree_of_renamed(struct call_tree *tree, const struct pyro_profile *profile,
                                        size_t column, struct frame_renamer renamer)
{
    TRY(call_tree_init(tree));
    AUTO(frame_names_deinit) struct frame_names frames = {renamer};
    TRY(frame_names_init(&frames, profile));
    // The tree's id for each frame name, given on first use so that it holds no unused names.
    AUTO_FREE uint32_t *ids = calloc(intern_count(&frames.names), sizeof *ids);
    if (!ids)
        return error_no_memory();
    for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
        int64_t value = profile_values(profile, i)[column];
        if (value <= 0)
            continue;
        TRY(frame_names_of_stack(&frames, profile_sample(profile, i)->stack));
        vec_each (frame, &frames.stack) {
            if (!ids[*frame])
                ids[*frame] = call_tree_add_name(tree, frame_name(&frames, *frame),
                                                 intern_len(&frames.names, *frame));
            *frame = ids[*frame];
        }
        call_tree_add_path(tree, frames.stack.items, frames.stack.len, value);
    }
    return call_tree_finish(tree);
}

struct pyro_error *call_tree_to_samples(const struct call_tree *tree, struct pyro_profile *profile)
{
    AUTO(vec_deinit) VEC(uint32_t) stack = {0};
    AUTO_FREE uint32_t *locations = calloc(intern_count(&tree->names), sizeof *locations);
    if (!locations)
        return error_no_memory();
    const struct call_node *nodes = tree->nodes.items;
    vec_each (node, &tree->nodes) {
        if (node->depth && !locations[node->name])
            locations[node->name] = profile_add_named_location(
                profile, call_tree_name(tree, node->name), intern_len(&tree->names, node->name));
        if (!node->self)
            continue;
        stack.len = 0;
        for (const struct call_node *at = node; at->depth; at = &nodes[at->parent])
            if (!vec_push(&stack, locations[at->name]))
                return error_no_memory();
        profile_add_sample(profile, profile_add_stack(profile, stack.items, stack.len), 0,
                           &node->self);
    }
    return profile_error(profile);
}

static void sum_totals(struct call_node *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        nodes[i].total = nodes[i].self;
    for (size_t i = count - 1; i > 0; i--) {
        struct call_node *parent = &nodes[nodes[i].parent];
        parent->total = add_saturating(parent->total, nodes[i].total);
    }
}

// A node's links while the tree is being ordered. The root is no one's child, so 0 means none.
struct links {
    uint32_t first_child, next_sibling;
    uint32_t placed_at;
};

static int compare_names_of_nodes(const void *left, const void *right, void *context)
{
    const struct call_tree *tree = context;
    uint32_t a = tree->nodes.items[*(const uint32_t *)left].name;
    uint32_t b = tree->nodes.items[*(const uint32_t *)right].name;
    return strcmp(call_tree_name(tree, a), call_tree_name(tree, b));
}

// Relinks one node's children in order of name. `scratch` has room for them all.
static void sort_children(struct call_tree *tree, struct links *links, uint32_t parent,
                          uint32_t *scratch)
{
    size_t count = 0;
    for (uint32_t child = links[parent].first_child; child; child = links[child].next_sibling)
        scratch[count++] = child;
    if (count < 2)
        return;
    qsort_r(scratch, count, sizeof *scratch, compare_names_of_nodes, tree);
    links[parent].first_child = scratch[0];
    for (size_t i = 0; i < count; i++)
        links[scratch[i]].next_sibling = i + 1 < count ? scratch[i + 1] : 0;
}

// Returns the node that follows in pre-order, or the root after the last.
static uint32_t next_in_preorder(const struct call_node *nodes, const struct links *links,
                                 uint32_t node)
{
    if (links[node].first_child)
        return links[node].first_child;
    while (node && !links[node].next_sibling)
        node = nodes[node].parent;
    return links[node].next_sibling;
}

struct pyro_error *call_tree_finish(struct call_tree *tree)
{
    return call_tree_finish_tracking(tree, NULL);
}

struct pyro_error *call_tree_finish_tracking(struct call_tree *tree, uint32_t *moved_to)
{
    map_deinit(&tree->children);
    struct call_node *nodes = tree->nodes.items;
    size_t count = tree->nodes.len;
    AUTO_FREE struct links *links = calloc(count, sizeof *links);
    AUTO_FREE uint32_t *scratch = calloc(count, sizeof *scratch);
    AUTO_FREE struct call_node *ordered = calloc(count, sizeof *ordered);
    if (tree->failed || !links || !scratch || !ordered)
        return error_no_memory();

    sum_totals(nodes, count);
    for (uint32_t i = 1; i < count; i++) {
        if (nodes[i].total) {
            links[i].next_sibling = links[nodes[i].parent].first_child;
            links[nodes[i].parent].first_child = i;
        }
    }
    uint32_t node = CALL_TREE_ROOT, placed = 0;
    do {
        sort_children(tree, links, node, scratch);
        links[node].placed_at = placed;
        ordered[placed] = nodes[node];
        ordered[placed++].parent = links[nodes[node].parent].placed_at;
        node = next_in_preorder(nodes, links, node);
    } while (node != CALL_TREE_ROOT);
    memcpy(nodes, ordered, placed * sizeof *nodes);
    tree->nodes.len = placed;
    for (size_t i = 0; moved_to && i < count; i++)
        moved_to[i] = links[i].placed_at;
    return NULL;
}
