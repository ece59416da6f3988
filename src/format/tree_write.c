#include "format/tree.h"

struct pyro_error *tree_write(const struct call_tree *tree, struct buf *out)
{
    const struct call_node *nodes = tree->nodes.items;
    if (!nodes[CALL_TREE_ROOT].total)
        return NULL;
    AUTO_FREE uint32_t *children = calloc(tree->nodes.len, sizeof *children);
    if (!children)
        return error_no_memory();
    for (size_t i = 1; i < tree->nodes.len; i++)
        children[nodes[i].parent]++;
    for (size_t i = 0; i < tree->nodes.len; i++) {
        size_t name_len = i == CALL_TREE_ROOT ? 0 : intern_len(&tree->names, nodes[i].name);
        buf_uleb(out, name_len);
        buf_append(out, call_tree_name(tree, nodes[i].name), name_len);
        buf_uleb(out, (uint64_t)nodes[i].self);
        buf_uleb(out, children[i]);
    }
    return buf_error(out);
}
