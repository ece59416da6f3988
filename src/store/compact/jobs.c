#include "store/compact/jobs.h"

#include "store/compact/block_writer.h"
#include "store/internal.h"
#include "store/limits.h"
#include "store/scan.h"

struct job {
    struct store *store;
    struct catalog_change change;
    bool has_files; // that the catalog may lack
};

static void job_deinit(struct job *job)
{
    job->store->garbage.knows_all &= !job->has_files;
    vec_deinit(&job->change.removed);
    vec_deinit(&job->change.added);
}

static struct pyro_error *commit(struct job *job)
{
    struct store *store = job->store;
    struct catalog *catalog = store->catalog;
    AUTO(vec_deinit) id_list freed = {0};
    job->has_files = true;
    struct pyro_error *error = catalog->ops->replace(catalog, &job->change, &freed);
    if (store_may_retry_with_reserve(store, &error)) {
        freed.len = 0;
        error = catalog->ops->replace(catalog, &job->change, &freed);
    }
    TRY(error);
    job->has_files = false;
    garbage_add(&store->garbage, &freed);
    vec_each (id, &job->change.removed) {
        epochs_forget(&store->epochs, *id);
        cache_forget(&store->cache, CACHED_INDEX(*id));
        cache_forget(&store->cache, CACHED_CALLS(*id));
    }
    store->keeper.blocks_written += job->change.added.len;
    return NULL;
}

static struct pyro_error *commit_in_place_of(struct job *job, const struct catalog_bundle *bundles,
                                             size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!vec_push(&job->change.removed, bundles[i].id))
            return error_no_memory();
    return commit(job);
}

struct pyro_error *job_drop(struct store *store, const struct catalog_bundle *bundles, size_t count)
{
    AUTO(job_deinit) struct job job = {store};
    return count ? commit_in_place_of(&job, bundles, count) : NULL;
}

// Makes a block of as many inputs as fit, and sets *count to that.
static struct pyro_error *add_block(struct job *job, const struct catalog_bundle *inputs,
                                    size_t *count, struct block_content content)
{
    struct store *store = job->store;
    AUTO(gathering_deinit) struct gathering gathering = {store, content};
    struct catalog_bundle row = {.key = inputs->key};
    uint64_t bytes = 0;
    for (size_t i = 0; i < MIN(*count, MAX_INPUTS); i++) {
        bytes += inputs[i].size;
        if (i > 1 &&
            (gathering_weight(&gathering) + inputs[i].weight > store->options.block_weight ||
             bytes > MAX_MERGED_BYTES))
            break;
        TRY(keeper_check_stop(&store->keeper));
        if (inputs[i].size)
            record_expect(store->blobs, (struct place){FILE_OF_BLOCK(inputs[i].id), 0,
                                                       (uint32_t)MIN(inputs[i].size, UINT32_MAX)});
        TRY(gathering_add(&gathering, inputs[i].id));
        row.written_ms = MAX(row.written_ms, inputs[i].written_ms);
        row.kept_until_ms = MAX(row.kept_until_ms, inputs[i].kept_until_ms);
    }
    *count = gathering.input_count;
    if (!gathering.rows.len)
        return NULL;
    row.id = ++store->epochs.last_id;
    job->has_files = true;
    garbage_spare(&store->garbage, FILE_OF_BLOCK(row.id));
    TRY(block_write(&gathering, &row));
    return vec_push(&job->change.added, row) ? NULL : error_no_memory();
}

static struct pyro_error *want_all(void *context, struct series_labels labels,
                                   struct series_tag *tag)
{
    (void)context, (void)labels;
    tag->is_wanted = true;
    return NULL;
}

static struct pyro_error *note_day(void *days, const struct stored_profile *profile,
                                   struct series_tag tag)
{
    (void)tag;
    return map_put(days, (uint64_t)(profile->time_ms / MS_PER_DAY)) ? NULL : error_no_memory();
}

static struct pyro_error *list_days(struct store *store, const struct catalog_bundle *bundle,
                                    struct block_content content, struct map *days)
{
    if (bundle->first_ms / MS_PER_DAY == bundle->last_ms / MS_PER_DAY)
        return note_day(days, &(struct stored_profile){bundle->first_ms}, (struct series_tag){0});
    AUTO(store_view_deinit) struct store_view view = {store};
    struct store_scan scan = {.start_ms = content.start_ms,
                              .end_ms = content.end_ms,
                              .on_series = want_all,
                              .on_profile = note_day,
                              .context = days};
    return store_scan_bundle(&view, &scan, bundle->id);
}

struct pyro_error *job_rewrite(struct store *store, const struct catalog_bundle *bundle,
                               struct block_content content)
{
    AUTO(job_deinit) struct job job = {store};
    AUTO(map_deinit) struct map days = {0};
    TRY(list_days(store, bundle, content, &days));
    content.thins |= bundle->is_thinned;
    map_each (day, &days) {
        struct block_content of_day = content;
        of_day.start_ms = MAX(content.start_ms, (int64_t)day->key * MS_PER_DAY);
        of_day.end_ms = MIN(content.end_ms, ((int64_t)day->key + 1) * MS_PER_DAY - 1);
        TRY(add_block(&job, bundle, &(size_t){1}, of_day));
    }
    return commit_in_place_of(&job, bundle, 1);
}

struct pyro_error *job_merge(struct store *store, const struct catalog_bundle *blocks, size_t count)
{
    AUTO(job_deinit) struct job job = {store};
    TRY(add_block(&job, blocks, &count, (struct block_content){0, INT64_MAX}));
    return commit_in_place_of(&job, blocks, count);
}
