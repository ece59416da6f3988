#include "query/tree_search.h"

#include <string.h>

enum {
    NODES_PER_CHECK = 1024,
    BYTES_PER_SHOWN = 256 // in the tree, in its layout, in the message and as JSON
};

struct searched_tree {
    struct packed_tree packed;
    uint32_t *names; // 0, or 1 more than the id in the search's
    size_t side;
    bool is_lacking;
};

/** Where one tree has a node's children. */
struct node_place {
    const uint8_t *children;
    size_t len;
    uint32_t tree;
    uint32_t next; // of the same node: an index plus 1, or 0
    bool is_cut;
};

struct found_node {
    int64_t totals[FLAME_SIDES];
    int64_t below[FLAME_SIDES]; // the sum of all of its children
    uint32_t name;
    uint32_t first_place;              // an index plus 1, or 0
    uint32_t first_child, child_count; // those that were large enough when they were found
};

struct sized_node {
    int64_t size;
    uint32_t node;
};

void tree_search_deinit(struct tree_search *search)
{
    vec_each (tree, &search->trees) {
        packed_tree_deinit(&tree->packed);
        free(tree->names);
    }
    vec_deinit(&search->trees);
    intern_deinit(&search->names);
    vec_deinit(&search->nodes);
    vec_deinit(&search->places);
    vec_deinit(&search->pending);
    largest_deinit(&search->largest);
    vec_deinit(&search->children);
    vec_deinit(&search->child_places);
    vec_deinit(&search->child_of_name);
}

struct pyro_error *tree_search_add(struct tree_search *search, size_t side,
                                   const struct buf *packed)
{
    if (!vec_push(&search->trees, (struct searched_tree){.side = side}))
        return error_no_memory();
    struct searched_tree *tree = &search->trees.items[search->trees.len - 1];
    TRY(packed_tree_open(&tree->packed, reader_of(packed->data, packed->len)));
    tree->names = calloc(tree->packed.names.len + 1, sizeof *tree->names);
    return tree->names ? NULL : error_no_memory();
}

bool tree_search_lacks(const struct tree_search *search, size_t tree)
{
    return search->trees.items[tree].is_lacking;
}

static int64_t size_of(const struct tree_search *search, const struct found_node *node)
{
    int64_t size = 0;
    for (size_t side = 0; side < FLAME_SIDES; side++) {
        int64_t total = node->totals[side], scale = search->scales[side];
        size = MAX(size, scale > 1 ? total / scale : total);
    }
    return size;
}

static bool push_pending(struct tree_search *search, struct sized_node added)
{
    if (!vec_push(&search->pending, added))
        return false;
    struct sized_node *heap = search->pending.items;
    size_t at = search->pending.len - 1;
    for (; at && heap[(at - 1) / 2].size < added.size; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
    return true;
}

static uint32_t pop_pending(struct tree_search *search)
{
    struct sized_node *heap = search->pending.items, last = heap[--search->pending.len];
    uint32_t largest = heap[0].node;
    size_t at = 0, len = search->pending.len;
    for (size_t child = 1; child < len; at = child, child = 2 * at + 1) {
        child += child + 1 < len && heap[child + 1].size > heap[child].size;
        if (heap[child].size <= last.size)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return largest;
}

// Adds what a tree has of a node. False when out of memory.
static bool add_share(struct found_node *node, node_place_list *places,
                      const struct searched_tree *tree, uint32_t tree_index,
                      const struct packed_node *share)
{
    node->totals[tree->side] = add_saturating(node->totals[tree->side], share->total);
    if (!share->children.len && !share->is_cut)
        return true;
    struct node_place place = {share->children.data, share->children.len, tree_index,
                               node->first_place, share->is_cut};
    node->first_place = (uint32_t)places->len + 1;
    return vec_push(places, place);
}

// Returns the child of the node in hand that has a tree's name, or NULL when out of memory.
static struct found_node *child_named(struct tree_search *search, struct searched_tree *tree,
                                      uint32_t own_name)
{
    if (!tree->names[own_name]) {
        const char *text = tree->packed.names.items[own_name];
        tree->names[own_name] = intern_add(&search->names, text, strlen(text)) + 1;
        if (!tree->names[own_name] ||
            !vec_resize(&search->child_of_name, intern_count(&search->names)))
            return NULL;
    }
    uint32_t name = tree->names[own_name] - 1, *index = &search->child_of_name.items[name];
    if (!*index) {
        if (!vec_push(&search->children, (struct found_node){.name = name}))
            return NULL;
        *index = (uint32_t)search->children.len;
    }
    return &search->children.items[*index - 1];
}

static struct pyro_error *gather_children(struct tree_search *search, uint32_t next)
{
    search->children.len = search->child_places.len = 0;
    for (const struct node_place *place; next; next = place->next) {
        place = &search->places.items[next - 1];
        struct searched_tree *tree = &search->trees.items[place->tree];
        tree->is_lacking |= place->is_cut;
        struct reader list = reader_of(place->children, place->len);
        for (struct packed_node share; packed_tree_next(&tree->packed, &list, &share);) {
            struct found_node *child = child_named(search, tree, share.name);
            if (!child || !add_share(child, &search->child_places, tree, place->tree, &share))
                return error_no_memory();
        }
        if (list.failed)
            return error_new(PYRO_ERROR_CORRUPT, "a block's summary is malformed");
    }
    return NULL;
}

static bool keep_child(struct tree_search *search, struct found_node child, int64_t size)
{
    uint32_t next = child.first_place;
    for (child.first_place = 0; next; child.first_place = (uint32_t)search->places.len) {
        struct node_place place = search->child_places.items[next - 1];
        next = place.next;
        place.next = child.first_place;
        if (!vec_push(&search->places, place))
            return false;
    }
    return largest_offer(&search->largest, size) &&
           push_pending(search, (struct sized_node){size, (uint32_t)search->nodes.len}) &&
           vec_push(&search->nodes, child);
}

static struct pyro_error *expand(struct tree_search *search, uint32_t index)
{
    struct found_node node = search->nodes.items[index];
    TRY(gather_children(search, node.first_place));
    node.first_child = (uint32_t)search->nodes.len;
    vec_each (child, &search->children) {
        search->child_of_name.items[child->name] = 0;
        for (size_t side = 0; side < FLAME_SIDES; side++)
            node.below[side] = add_saturating(node.below[side], child->totals[side]);
        int64_t size = size_of(search, child);
        if (size >= largest_floor(&search->largest) && !keep_child(search, *child, size))
            return error_no_memory();
    }
    node.child_count = (uint32_t)search->nodes.len - node.first_child;
    search->nodes.items[index] = node;
    return NULL;
}

static struct pyro_error *count_memory(const struct tree_search *search, size_t shown)
{
    return meter_set(search->meter, METER_ANSWER,
                     search->nodes.cap * sizeof(struct found_node) +
                         search->places.cap * sizeof(struct node_place) +
                         answer_bytes_of(&search->names) + shown * BYTES_PER_SHOWN);
}

struct pyro_error *tree_search_run(struct tree_search *search)
{
    search->largest.count = search->max_nodes;
    struct found_node root = {0};
    for (uint32_t i = 0; i < search->trees.len; i++) {
        struct searched_tree *tree = &search->trees.items[i];
        struct packed_node share;
        if (packed_tree_next(&tree->packed, &tree->packed.root, &share) &&
            !add_share(&root, &search->places, tree, i, &share))
            return error_no_memory();
    }
    if (search->is_by_share)
        scales_by_share(root.totals, search->scales);
    if (!vec_push(&search->nodes, root))
        return error_no_memory();
    TRY(expand(search, 0));
    // No node is larger than its parent, so the floor is final once no pending one reaches it.
    size_t shown = 1;
    while (search->pending.len && search->pending.items->size >= largest_floor(&search->largest)) {
        TRY(expand(search, pop_pending(search)));
        if (++shown % NODES_PER_CHECK == 0)
            TRY(count_memory(search, shown));
    }
    return count_memory(search, shown);
}

/** A node that is yet to be put in the result. */
struct waiting {
    const struct found_node *node; // NULL for FRAME_OTHER
    int64_t total;
    uint32_t parent;
};

struct emitter {
    const struct tree_search *search;
    size_t side;
    struct call_tree *out;
    VEC(struct waiting) stack;
    uint32_t *names; // 0, or 1 more than the id in `out`
};

static void emitter_deinit(struct emitter *emitter)
{
    vec_deinit(&emitter->stack);
    free(emitter->names);
}

static int compare_later_first(const void *left, const void *right, void *names)
{
    const struct waiting *a = left, *b = right;
    return strcmp(intern_data(names, b->node->name), intern_data(names, a->node->name));
}

// Stacks up a node's children so that they come off in order of name, and then FRAME_OTHER, which
// takes in a child of the same name.
static bool stack_children(struct emitter *emitter, const struct found_node *node, uint32_t parent)
{
    const struct tree_search *search = emitter->search;
    if (!vec_reserve(&emitter->stack, node->child_count + 1))
        return false;
    struct waiting *start = emitter->stack.items + emitter->stack.len, *end = start + 1;
    struct waiting *namesake = NULL;
    int64_t cut = node->below[emitter->side];
    for (uint32_t i = 0; i < node->child_count; i++) {
        const struct found_node *child = &search->nodes.items[node->first_child + i];
        int64_t total = child->totals[emitter->side];
        if (!total || size_of(search, child) < largest_floor(&search->largest))
            continue;
        cut -= MIN(cut, total);
        if (!strcmp(intern_data(&search->names, child->name), FRAME_OTHER))
            namesake = end;
        *end++ = (struct waiting){child, total, parent};
    }
    if (cut && namesake) {
        cut = add_saturating(cut, namesake->total);
        *namesake = *--end;
    }
    *start = (struct waiting){NULL, cut, parent};
    qsort_r(start + 1, (size_t)(end - start - 1), sizeof *start, compare_later_first,
            (void *)&search->names);
    emitter->stack.len += (size_t)(end - start);
    return true;
}

static uint32_t name_in_result(struct emitter *emitter, const struct found_node *node)
{
    if (!node)
        return call_tree_add_name(emitter->out, FRAME_OTHER, strlen(FRAME_OTHER));
    const struct intern *names = &emitter->search->names;
    uint32_t *known = &emitter->names[node->name];
    if (!*known)
        *known = 1 + call_tree_add_name(emitter->out, intern_data(names, node->name),
                                        intern_len(names, node->name));
    return *known - 1;
}

static int64_t self_of(const struct found_node *node, size_t side)
{
    return MAX(node->totals[side] - node->below[side], 0);
}

struct pyro_error *tree_search_result(const struct tree_search *search, size_t side,
                                      struct call_tree *out)
{
    AUTO(emitter_deinit)
    struct emitter emitter = {search, side, out,
                              .names = calloc(intern_count(&search->names) + 1, sizeof(uint32_t))};
    const struct found_node *root = search->nodes.items;
    TRY(call_tree_init(out));
    out->nodes.items[CALL_TREE_ROOT] = (struct call_node){self_of(root, side), root->totals[side]};
    if (!emitter.names || !stack_children(&emitter, root, CALL_TREE_ROOT))
        return error_no_memory();
    while (emitter.stack.len) {
        struct waiting next = emitter.stack.items[--emitter.stack.len];
        if (!next.total)
            continue;
        struct call_node node = {next.node ? self_of(next.node, side) : next.total, next.total,
                                 name_in_result(&emitter, next.node), next.parent,
                                 out->nodes.items[next.parent].depth + 1};
        if (!vec_push(&out->nodes, node) ||
            (next.node && !stack_children(&emitter, next.node, (uint32_t)out->nodes.len - 1)))
            return error_no_memory();
    }
    return out->failed ? error_no_memory() : NULL;
}
