#include "store/scan.h"

#include <string.h>

#include "store/block/scan.h"
#include "store/internal.h"
#include "store/part_index.h"

struct pyro_error *store_times(struct store *store, const char *tenant, struct catalog_times *out)
{
    return store->catalog->ops->times(store->catalog, tenant, out);
}

struct epoch_scan {
    struct epoch_index index;
    VEC(struct offer {
        bool is_made;
        struct series_tag tag;
    })
    offers;
    label_list labels;
};

static void epoch_scan_deinit(struct epoch_scan *epoch)
{
    epoch_index_deinit(&epoch->index);
    vec_deinit(&epoch->offers);
    vec_deinit(&epoch->labels);
}

static struct pyro_error *offer_series(struct epoch_scan *epoch, const struct store_scan *scan,
                                       uint32_t series)
{
    struct offer *offer = &epoch->offers.items[series];
    struct reader packed = epoch->index.series.items[series];
    offer->is_made = true;
    TRY(labels_unpack(packed.data, packed.len, &epoch->labels));
    struct series_labels labels = label_list_view(&epoch->labels);
    if (scan->type && strcmp(series_labels_get(labels, LABEL_PROFILE_TYPE), scan->type) != 0)
        return NULL;
    return scan->on_series(scan->context, labels, &offer->tag);
}

static struct pyro_error *scan_epoch(struct bundle *bundle, uint32_t number,
                                     const struct store_scan *scan)
{
    AUTO(epoch_scan_deinit) struct epoch_scan epoch = {0};
    for (size_t i = 0; i < bundle->row.part_count; i++) {
        const struct catalog_part *part = &bundle->row.parts[i];
        if (!vec_push(&bundle->pages, (struct page){epoch.index.vector_bytes, part->vectors}))
            return error_no_memory();
        TRY(epoch_index_read(&epoch.index, reader_of(part->index, part->index_len)));
    }
    if (!vec_resize(&epoch.offers, epoch.index.series.len))
        return error_no_memory();
    vec_each (row, &epoch.index.rows) {
        if (row->profile.time_ms < scan->start_ms || row->profile.time_ms > scan->end_ms)
            continue;
        const struct offer *offer = &epoch.offers.items[row->series];
        if (!offer->is_made)
            TRY(offer_series(&epoch, scan, row->series));
        row->profile.bundle = number;
        if (offer->tag.is_wanted && scan->on_profile)
            TRY(scan->on_profile(scan->context, &row->profile, offer->tag));
    }
    return NULL;
}

static struct pyro_error *admits_service(const struct store_scan *scan,
                                         const struct catalog_bundle *row, bool *out)
{
    return label_filter_ask(&scan->filter, (struct series_label){LABEL_SERVICE, row->key.service},
                            out);
}

static struct pyro_error *scan_bundle(struct store_view *view, const struct store_scan *scan,
                                      const struct catalog_bundle *row)
{
    bool is_admitted;
    TRY(admits_service(scan, row, &is_admitted));
    if (!is_admitted)
        return NULL;
    uint32_t number = (uint32_t)view->bundles.len;
    if (!vec_push(&view->bundles, (struct bundle){*row}))
        return error_no_memory();
    struct bundle *bundle = &view->bundles.items[number];
    if (!row->size)
        return scan_epoch(bundle, number, scan);
    TRY(block_scan(view, number, scan));
    if (!scan->on_profile)
        cached_unref(TAKE(bundle->index));
    return NULL;
}

static int compare_bundles(const void *left, const void *right)
{
    const struct catalog_bundle *a = left, *b = right;
    return COMPARE(a->first_ms, b->first_ms) ?: COMPARE(a->id, b->id);
}

static struct pyro_error *expect_index(struct store *store, const struct store_scan *scan,
                                       const struct catalog_bundle *row)
{
    bool is_admitted;
    TRY(admits_service(scan, row, &is_admitted));
    AUTO(cached_release) void *known = cache_get(&store->cache, CACHED_INDEX(row->id));
    if (is_admitted && !known)
        record_expect(store->blobs, place_of_index(row));
    return NULL;
}

static struct pyro_error *scan_bundles(struct store_view *view, const struct store_scan *scan,
                                       const struct catalog_filter *filter)
{
    store_view_open(view);
    struct catalog *catalog = view->store->catalog;
    AUTO(vec_deinit) bundle_list rows = {0};
    TRY(catalog->ops->bundles(catalog, filter, &view->arena, &rows));
    if (filter->id && !rows.len)
        return error_new(ERROR_CONFLICT, "another node replaced one of the bundles");
    vec_sort(&rows, compare_bundles);
    if (view->store->blobs->is_remote)
        vec_each (row, &rows)
            TRY(expect_index(view->store, scan, row));
    vec_each (row, &rows)
        TRY(scan_bundle(view, scan, row));
    return NULL;
}

struct pyro_error *store_scan(struct store_view *view, const struct store_scan *scan)
{
    AUTO_FREE char *name = scan->type ? name_of_type(scan->type) : NULL;
    if (scan->type && !name)
        return error_no_memory();
    struct catalog_filter filter = {
        {scan->tenant, scan->service, name}, scan->start_ms, scan->end_ms, .with_parts = true};
    return scan_bundles(view, scan, &filter);
}

struct pyro_error *store_scan_bundle(struct store_view *view, const struct store_scan *scan,
                                     uint64_t id)
{
    return scan_bundles(view, scan, &(struct catalog_filter){.id = id, .with_parts = true});
}
