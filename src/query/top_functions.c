#include "profile/function_table.h"
#include "query/query.h"

struct pyro_error *query_top_functions(struct store *store, const struct query *query, size_t limit,
                                       struct arena *arena, struct top_functions *out)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    TRY(query_call_tree(store, query, &tree));
    AUTO(function_table_deinit) struct function_table table = {0};
    TRY(function_table_init(&table, &tree));

    size_t count = limit ? MIN(limit, table.rows.len) : table.rows.len;
    struct top_function *items = arena_array(arena, struct top_function, count);
    if (!items)
        return error_no_memory();
    for (size_t i = 0; i < count; i++) {
        const struct function_row *row = &table.rows.items[i];
        items[i] = (struct top_function){arena_strdup(arena, row->name), row->self, row->total};
        if (!items[i].name)
            return error_no_memory();
    }
    *out = (struct top_functions){items, count, table.rows.len, table.total};
    return NULL;
}
