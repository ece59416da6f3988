#include "base/reader.h"
#include "base/utf8.h"
#include "format/bounds.h"
#include "format/open_stack.h"
#include "format/tree.h"

#define SMALLEST_NODE 3

struct node {
    struct text name;
    uint64_t value, children;
};

// A node whose descendants are being read, and the state that each of its children starts from.
struct ancestor {
    uint64_t children_left;
    size_t depth, line_len, frame_start;
};

struct tree_reader {
    struct reader in;
    struct open_stack stack;
    VEC(struct ancestor) ancestors;
    struct buf repaired;
    size_t name_bytes_left;

    // Of a trie: the names on the path, and where the frame begins that they have not yet ended.
    struct buf line;
    size_t frame_start;
};

static void tree_reader_deinit(struct tree_reader *r)
{
    open_stack_deinit(&r->stack);
    vec_deinit(&r->ancestors);
    buf_deinit(&r->repaired);
    buf_deinit(&r->line);
}

static bool read_node(struct reader *in, struct node *node)
{
    node->name.len = read_uleb(in);
    node->name.data = (const char *)read_bytes(in, node->name.len);
    node->value = read_uleb(in);
    node->children = read_uleb(in);
    return node->name.data && !in->failed && node->children <= reader_left(in) / SMALLEST_NODE;
}

static struct pyro_error *push_frame(struct tree_reader *r, struct text name)
{
    TRY(spend(&r->name_bytes_left, name.len, "names"));
    if (utf8_valid(name.data, name.len))
        return open_stack_push(&r->stack, name);
    r->repaired.len = 0;
    utf8_repair(&r->repaired, name.data, name.len);
    TRY(buf_error(&r->repaired));
    return open_stack_push(&r->stack, text_of(buf_str(&r->repaired)));
}

static struct pyro_error *add_value(struct tree_reader *r, const struct node *node)
{
    return node->value ? open_stack_add_sample(&r->stack, 0, &(int64_t){(int64_t)node->value})
                       : NULL;
}

static struct pyro_error *visit_tree_node(struct tree_reader *r, const struct node *node)
{
    if (r->ancestors.len || node->name.len)
        TRY(push_frame(r, node->name));
    return add_value(r, node);
}

static struct text frame_up_to(const struct tree_reader *r, size_t end)
{
    return (struct text){(const char *)r->line.data + r->frame_start, end - r->frame_start};
}

static struct pyro_error *visit_trie_node(struct tree_reader *r, const struct node *node)
{
    size_t start = r->line.len;
    buf_append(&r->line, node->name.data, node->name.len);
    TRY(buf_error(&r->line));
    for (size_t at = start; at < r->line.len; at++) {
        if (r->line.data[at] == ';') {
            TRY(push_frame(r, frame_up_to(r, at)));
            r->frame_start = at + 1;
        }
    }
    // The last frame ends here for this node's value, but its children carry the name on.
    size_t depth = r->stack.frames.len;
    if (node->value && r->frame_start < r->line.len)
        TRY(push_frame(r, frame_up_to(r, r->line.len)));
    TRY(add_value(r, node));
    r->stack.frames.len = depth;
    return NULL;
}

// Returns to the nearest ancestor that has another child. False after the last node.
static bool find_next_parent(struct tree_reader *r)
{
    for (; r->ancestors.len; r->ancestors.len--) {
        struct ancestor *parent = &r->ancestors.items[r->ancestors.len - 1];
        if (!parent->children_left)
            continue;
        parent->children_left--;
        r->stack.frames.len = parent->depth;
        r->line.len = parent->line_len;
        r->frame_start = parent->frame_start;
        return true;
    }
    return false;
}

typedef struct pyro_error *node_visitor(struct tree_reader *r, const struct node *node);

static struct pyro_error *read_nodes(struct tree_reader *r, node_visitor *visit)
{
    do {
        size_t start = r->in.pos;
        struct node node;
        if (!read_node(&r->in, &node))
            return corrupt("the node at byte %zu is cut short, or its children are", start);
        if (node.value > INT64_MAX)
            return corrupt("the node at byte %zu has too large a value", start);
        TRY(visit(r, &node));
        struct ancestor self = {node.children, r->stack.frames.len, r->line.len, r->frame_start};
        if (!vec_push(&r->ancestors, self))
            return error_no_memory();
    } while (find_next_parent(r));
    return reader_left(&r->in) ? corrupt("byte %zu is after the last node", r->in.pos) : NULL;
}

static struct pyro_error *read_with(node_visitor *visit, const void *data, size_t len,
                                    struct pyro_profile **out)
{
    AUTO(tree_reader_deinit)
    struct tree_reader r = {.in = reader_of(data, len), .name_bytes_left = name_allowance(len)};
    TRY(open_stack_init(&r.stack, len));
    profile_add_type(r.stack.profile, "samples", "count");
    if (len)
        TRY(read_nodes(&r, visit));
    return open_stack_finish(&r.stack, out);
}

struct pyro_error *tree_read(const void *data, size_t len, struct pyro_profile **out)
{
    return read_with(visit_tree_node, data, len, out);
}

struct pyro_error *trie_read(const void *data, size_t len, struct pyro_profile **out)
{
    return read_with(visit_trie_node, data, len, out);
}

// A trie has a node only where a line ends or where lines part. A tree has no separators, but in
// the rare name such as a Java signature.
enum tree_guess tree_guess(const void *data, size_t len)
{
    struct reader in = reader_of(data, len);
    bool has_separator = false, has_needless_node = false, is_nested = false;
    struct node node;
    for (bool is_root = true; read_node(&in, &node); is_root = false) {
        has_separator |= text_find(node.name, ";") != NULL;
        has_needless_node |= !is_root && node.children == 1 && !node.value;
        is_nested |= !is_root && node.children;
    }
    if (has_separator)
        return has_needless_node ? TREE_OR_TRIE : IS_TRIE;
    return has_needless_node || !is_nested ? IS_TREE : LIKELY_TREE;
}
