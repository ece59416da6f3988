// A table that a block needs takes the time of that block's last profile. So the blocks' indexes
// are read for it only once in each period of retention.
#include "store/compact/symbol_aging.h"

#include <string.h>

#include "store/block/scan.h"
#include "store/internal.h"
#include "store/symbols.h"

struct needs {
    struct intern build_ids;
    VEC(int64_t) last_ms; // for each of those
};

static void needs_deinit(struct needs *needs)
{
    intern_deinit(&needs->build_ids);
    vec_deinit(&needs->last_ms);
}

static struct pyro_error *add_needs(struct needs *needs, struct store *store,
                                    const struct catalog_bundle *block)
{
    AUTO(cached_release) struct block_index *index = NULL;
    TRY(keeper_check_stop(&store->keeper));
    TRY(block_index_of(store, block, &index));
    vec_each (build_id, &index->build_ids) {
        uint32_t id = intern_add(&needs->build_ids, *build_id, strlen(*build_id));
        if (id == INTERN_NONE || !vec_resize(&needs->last_ms, intern_count(&needs->build_ids)))
            return error_no_memory();
        needs->last_ms.items[id] = MAX(needs->last_ms.items[id], block->last_ms);
    }
    return NULL;
}

static struct pyro_error *find_needs(struct needs *needs, struct store *store, const char *tenant)
{
    AUTO(store_view_deinit) struct store_view view = {store};
    AUTO(vec_deinit) bundle_list bundles = {0};
    struct catalog_filter filter = {{tenant}, INT64_MIN, INT64_MAX};
    store_view_open(&view);
    TRY(store->catalog->ops->bundles(store->catalog, &filter, &view.arena, &bundles));
    vec_each (bundle, &bundles)
        if (bundle->size)
            TRY(add_needs(needs, store, bundle));
    return NULL;
}

static struct pyro_error *expire_table(struct store *store, const struct document *listed,
                                       const struct needs *needs)
{
    AUTO(shelf_deinit) struct shelf shelf = {store, listed->shelf};
    struct document table;
    shelf_hold(&shelf);
    TRY(shelf_find(&shelf, listed->name, &table));
    if (table.blob != listed->blob) // it has just been uploaded again
        return NULL;
    uint32_t id = intern_find(&needs->build_ids, table.name, strlen(table.name));
    return id < needs->last_ms.len ? shelf_set_time(&shelf, table, needs->last_ms.items[id])
                                   : shelf_remove(&shelf, table.name);
}

static struct pyro_error *expire_tables(struct store *store, const struct document *tables,
                                        size_t count)
{
    AUTO(needs_deinit) struct needs needs = {0};
    AUTO(error_release) struct pyro_error *error = find_needs(&needs, store, tables->shelf.tenant);
    // A damaged block may need any of them once it is restored.
    if (error)
        return pyro_error_code(error) == PYRO_ERROR_CORRUPT ? NULL : TAKE(error);
    for (size_t i = 0; i < count; i++)
        TRY(expire_table(store, &tables[i], &needs));
    return NULL;
}

static int compare_tenants(const void *left, const void *right)
{
    const struct document *a = left, *b = right;
    return strcmp(a->shelf.tenant, b->shelf.tenant);
}

struct pyro_error *symbols_expire(struct store *store, int64_t horizon_ms)
{
    AUTO(shelf_deinit) struct shelf shelves = {store, {.kind = SYMBOLS_SHELF}};
    AUTO(vec_deinit) document_list tables = {0};
    TRY(shelf_list(&shelves, &tables));
    size_t count = 0;
    vec_each (table, &tables)
        if (table->time_ms < horizon_ms)
            tables.items[count++] = *table;
    tables.len = count;
    vec_sort(&tables, compare_tenants);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_tenants(&tables.items[first], &tables.items[end]))
            end++;
        TRY(expire_tables(store, tables.items + first, end - first));
    }
    return NULL;
}
