#include "profile/function_table.h"

#include <string.h>

static int compare_rows(const void *left, const void *right)
{
    const struct function_row *a = left, *b = right;
    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    return a->total != b->total ? COMPARE(b->total, a->total) : strcmp(a->name, b->name);
}

void function_table_sort(struct function_table *table)
{
    vec_sort(&table->rows, compare_rows);
}

// Sums into `rows`, which like the zeroed `on_path` has one item per name.
static void sum_by_name(const struct call_tree *tree, struct function_row *rows, uint32_t *on_path)
{
    const struct call_node *nodes = tree->nodes.items;
    for (uint32_t i = 1; i < tree->nodes.len; i++) {
        for (uint32_t left = i - 1; left != nodes[i].parent; left = nodes[left].parent)
            on_path[nodes[left].name]--;
        struct function_row *row = &rows[nodes[i].name];
        row->name = call_tree_name(tree, nodes[i].name);
        row->self = add_saturating(row->self, nodes[i].self);
        if (!on_path[nodes[i].name]++)
            row->total = add_saturating(row->total, nodes[i].total);
    }
}

struct pyro_error *function_table_init(struct function_table *table, const struct call_tree *tree)
{
    size_t name_count = intern_count(&tree->names);
    AUTO_FREE uint32_t *on_path = calloc(name_count, sizeof *on_path);
    if (!on_path || !vec_resize(&table->rows, name_count))
        return error_no_memory();
    struct function_row *rows = table->rows.items;
    sum_by_name(tree, rows, on_path);

    table->rows.len = 0;
    for (size_t name = 0; name < name_count; name++)
        if (rows[name].total)
            rows[table->rows.len++] = rows[name];
    function_table_sort(table);
    table->total = tree->nodes.items[CALL_TREE_ROOT].total;
    return NULL;
}

void function_table_deinit(struct function_table *table)
{
    vec_deinit(&table->rows);
}
