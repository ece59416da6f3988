#include <string.h>

#include "store/compact/jobs.h"
#include "store/internal.h"
#include "store/scan.h"

enum {
    MOST_ATTEMPTS = 50 // while other nodes compact the epochs that it has just ended
};

struct pyro_error *store_deletion_matches(const struct store_deletion *deletion,
                                          struct series_labels labels, bool *out)
{
    const struct label_filter *filter = &deletion->filter;
    *out = true;
    for (size_t i = 0; i < filter->name_count && *out; i++) {
        struct series_label label = {filter->names[i], series_labels_get(labels, filter->names[i])};
        TRY(filter->admits(filter->context, label, out));
    }
    return NULL;
}

struct verdict {
    const struct store_deletion *deletion;
    bool loses_some, keeps_some;
};

static struct pyro_error *judge_series(void *context, struct series_labels labels,
                                       struct series_tag *tag)
{
    (void)tag;
    struct verdict *verdict = context;
    bool is_match;
    TRY(store_deletion_matches(verdict->deletion, labels, &is_match));
    verdict->loses_some |= is_match;
    verdict->keeps_some |= !is_match;
    return NULL;
}

// A whole service goes without being read, so also when it is damaged.
static struct pyro_error *judge(struct store *store, const struct catalog_bundle *bundle,
                                struct verdict *verdict)
{
    const struct store_deletion *deletion = verdict->deletion;
    bool is_of_service, asks_more = false;
    TRY(label_filter_ask(&deletion->filter,
                         (struct series_label){LABEL_SERVICE, bundle->key.service},
                         &is_of_service));
    for (size_t i = 0; i < deletion->filter.name_count; i++)
        asks_more |= strcmp(deletion->filter.names[i], LABEL_SERVICE) != 0;
    verdict->keeps_some =
        bundle->first_ms < deletion->start_ms || bundle->last_ms > deletion->end_ms;
    verdict->loses_some = is_of_service && !asks_more && !verdict->keeps_some;
    if (!is_of_service || verdict->loses_some)
        return NULL;
    AUTO(store_view_deinit) struct store_view view = {store, .refuses_damage = true};
    struct store_scan scan = {.start_ms = deletion->start_ms,
                              .end_ms = deletion->end_ms,
                              .on_series = judge_series,
                              .context = verdict};
    return store_scan_bundle(&view, &scan, bundle->id);
}

struct sentences {
    bundle_list dropped, rewritten;
    struct arena arena;
};

static void sentences_deinit(struct sentences *sentences)
{
    vec_deinit(&sentences->dropped);
    vec_deinit(&sentences->rewritten);
    arena_deinit(&sentences->arena);
}

static struct pyro_error *judge_all(struct store *store, const struct store_deletion *deletion,
                                    struct sentences *out)
{
    uint64_t last_id;
    TRY(store_end_epochs(store, deletion->tenant, &last_id));
    AUTO(vec_deinit) bundle_list bundles = {0};
    struct catalog_filter filter = {{deletion->tenant}, deletion->start_ms, deletion->end_ms};
    TRY(store->catalog->ops->bundles(store->catalog, &filter, &out->arena, &bundles));
    vec_each (bundle, &bundles) {
        struct verdict verdict = {deletion};
        // Any other has only what came after the deletion began.
        if (store->node ? bundle->is_sealed : bundle->id <= last_id)
            TRY(judge(store, bundle, &verdict));
        bundle_list *list = verdict.keeps_some ? &out->rewritten : &out->dropped;
        if (verdict.loses_some && !vec_push(list, *bundle))
            return error_no_memory();
    }
    return NULL;
}

static struct pyro_error *delete_once(struct store *store, const struct store_deletion *deletion)
{
    AUTO(sentences_deinit) struct sentences sentences = {0};
    TRY(judge_all(store, deletion, &sentences));
    TRY(job_drop(store, sentences.dropped.items, sentences.dropped.len));
    vec_each (bundle, &sentences.rewritten) {
        TRY(store_collect_garbage(store));
        TRY(job_rewrite(store, bundle, (struct block_content){0, INT64_MAX, deletion}));
    }
    return store_collect_garbage(store);
}

struct pyro_error *store_delete(struct store *store, const struct store_deletion *deletion)
{
    KEEPER_LOCKED(store);
    for (int attempts = 1;; attempts++) {
        AUTO(error_release) struct pyro_error *error = delete_once(store, deletion);
        if (!error_is_conflict(error) || attempts == MOST_ATTEMPTS)
            return TAKE(error);
    }
}
