#include "store/compact/policy.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "store/cluster/node.h"
#include "store/compact/jobs.h"
#include "store/internal.h"
#include "store/limits.h"

enum {
    // While a day goes on, its blocks are merged once there are so many of about one size.
    FEWEST_TO_MERGE = 6,
    OTHERS_PER_LARGEST = 3,

    MOST_CONFLICTS = 10000,
    RETENTION_PER_SLACK = 8 // a block is rewritten for expired profiles this often at most
};
#define EPOCH_MS (15 * MS_PER_MINUTE)
#define QUIET_MS (20 * MS_PER_MINUTE) // for which a day that is over must get no uploads

// A stream of ended epochs must not put off the keeper's other work, or a look at its leases.
#define LONGEST_ROUND_NS (10 * NS_PER_SEC)

struct round {
    struct store *store;
    uint64_t shards;
    bool is_eager;
    int64_t now_ms, horizon_ms; // what is earlier than the latter has expired
    struct arena arena;
    bundle_list bundles;
    bool has_changed; // since they were listed
    size_t conflicts; // jobs that another node did first
    struct pyro_error *first_error;
};

static void round_deinit(struct round *round)
{
    arena_deinit(&round->arena);
    vec_deinit(&round->bundles);
    pyro_error_destroy(round->first_error);
}

static int64_t slack_ms(const struct store *store)
{
    int64_t retention_ms = store->options.retention_ms ?: INT64_MAX;
    return MAX(retention_ms / RETENTION_PER_SLACK, 1000);
}

int64_t policy_epoch_ms(const struct store *store)
{
    return MIN(EPOCH_MS, slack_ms(store));
}

static void note_outcome(struct round *round, struct pyro_error *error)
{
    if (error_is_conflict(error) && ++round->conflicts < MOST_CONFLICTS)
        pyro_error_destroy(TAKE(error));
    round->has_changed |= !error;
    if (round->first_error)
        pyro_error_destroy(error);
    else
        round->first_error = error;
}

static int compare_days(const struct catalog_bundle *a, const struct catalog_bundle *b)
{
    return strcmp(a->key.tenant, b->key.tenant)
               ?: strcmp(a->key.service, b->key.service)
               ?: strcmp(a->key.name, b->key.name)
               ?: COMPARE(a->first_ms / MS_PER_DAY, b->first_ms / MS_PER_DAY);
}

static int compare_bundles(const void *left, const void *right)
{
    const struct catalog_bundle *a = left, *b = right;
    return compare_days(a, b) ?: COMPARE(a->first_ms, b->first_ms) ?: COMPARE(a->id, b->id);
}

static struct pyro_error *list_shards(struct round *round, uint64_t shards)
{
    struct catalog *catalog = round->store->catalog;
    arena_deinit(&round->arena);
    round->bundles.len = 0;
    round->has_changed = false;
    TRY(keeper_check_stop(&round->store->keeper));
    struct catalog_filter filter = EVERY_BUNDLE;
    filter.shards = shards;
    if (shards)
        TRY(catalog->ops->bundles(catalog, &filter, &round->arena, &round->bundles));
    vec_sort(&round->bundles, compare_bundles);
    return NULL;
}

static struct pyro_error *list_bundles(struct round *round)
{
    return list_shards(round, round->shards);
}

// A damaged block stays as it is, for whoever restores it.
static bool is_sound_block(struct store *store, const struct catalog_bundle *bundle)
{
    pthread_mutex_lock(&store->damage_lock);
    bool is_damaged = map_find(&store->damaged_files, FILE_OF_BLOCK(bundle->id));
    pthread_mutex_unlock(&store->damage_lock);
    return bundle->size && !is_damaged;
}

static int64_t horizon_for(const struct round *round, const struct catalog_bundle *bundle)
{
    return round->now_ms < bundle->kept_until_ms ? 0 : round->horizon_ms;
}

static void drop_expired(struct round *round)
{
    AUTO(vec_deinit) bundle_list expired = {0};
    vec_each (bundle, &round->bundles)
        if (bundle->size && bundle->last_ms < horizon_for(round, bundle))
            (void)vec_push(&expired, *bundle); // the next round gets what does not fit
    if (expired.len)
        note_outcome(round, job_drop(round->store, expired.items, expired.len));
}

// The row of an epoch that was still open when it was listed may be out of date.
static struct pyro_error *compact_epoch(struct round *round, uint64_t id)
{
    struct catalog *catalog = round->store->catalog;
    AUTO(vec_deinit) bundle_list found = {0};
    TRY(catalog->ops->bundles(catalog, &(struct catalog_filter){.id = id}, &round->arena, &found));
    vec_each (epoch, &found)
        TRY(job_rewrite(round->store, epoch,
                        (struct block_content){horizon_for(round, epoch), INT64_MAX}));
    return NULL;
}

static void compact_epochs(struct round *round)
{
    struct store *store = round->store;
    vec_each (bundle, &round->bundles)
        if (!bundle->size &&
            (store->node ? bundle->is_sealed : epochs_has_ended(&store->epochs, bundle->id)))
            note_outcome(round, compact_epoch(round, bundle->id));
}

static void rewrite_old(struct round *round)
{
    struct store *store = round->store;
    int64_t raw_ms = store->options.raw_retention_ms;
    vec_each (block, &round->bundles) {
        struct block_content content = {horizon_for(round, block), INT64_MAX};
        content.thins = raw_ms && block->last_ms < round->now_ms - raw_ms &&
                        round->now_ms >= block->kept_until_ms;
        bool is_overdue = content.start_ms - block->first_ms > slack_ms(store);
        if (is_sound_block(store, block) && (is_overdue || content.thins > block->is_thinned))
            note_outcome(round, job_rewrite(store, block, content));
    }
}

static int compare_sizes(const void *left, const void *right)
{
    return COMPARE(((const struct catalog_bundle *)left)->size,
                   ((const struct catalog_bundle *)right)->size);
}

// Puts those to merge first, and returns how many they are. A profile is then rewritten only a few
// times, however many blocks a day gets.
static size_t choose_tier(struct catalog_bundle *blocks, size_t count)
{
    qsort(blocks, count, sizeof *blocks, compare_sizes);
    size_t chosen = 0;
    uint64_t smaller = 0;
    for (size_t i = 0; i < count; smaller += blocks[i++].size)
        if (i + 1 >= FEWEST_TO_MERGE && OTHERS_PER_LARGEST * blocks[i].size <= smaller)
            chosen = i + 1;
    qsort(blocks, chosen, sizeof *blocks, compare_bundles);
    return chosen;
}

static void merge_day(struct round *round, struct catalog_bundle *bundles, size_t count)
{
    struct store *store = round->store;
    bool is_settled = bundles->first_ms / MS_PER_DAY < round->now_ms / MS_PER_DAY;
    size_t mergeable = 0;
    for (size_t i = 0; i < count; i++) {
        is_settled &= round->now_ms - bundles[i].written_ms >= QUIET_MS;
        if (is_sound_block(store, &bundles[i]) && bundles[i].size <= MAX_MERGED_BYTES / 2 &&
            bundles[i].weight <= store->options.block_weight / 3 * 2)
            bundles[mergeable++] = bundles[i];
    }
    if (!is_settled && !round->is_eager)
        mergeable = choose_tier(bundles, mergeable);
    // The first two are merged whatever they weigh, so those must be neighbours that fit.
    for (size_t first = 0; first + 1 < mergeable; first++) {
        if (bundles[first].weight + bundles[first + 1].weight > store->options.block_weight)
            continue;
        note_outcome(round, job_merge(store, bundles + first, mergeable - first));
        return;
    }
}

static void merge_days(struct round *round)
{
    struct catalog_bundle *all = round->bundles.items;
    for (size_t first = 0, end = 0; first < round->bundles.len; first = end) {
        while (end < round->bundles.len && !compare_days(&all[first], &all[end]))
            end++;
        merge_day(round, all + first, end - first);
    }
}

static int compare_ages(const void *left, const void *right)
{
    return COMPARE(((const struct catalog_bundle *)left)->last_ms,
                   ((const struct catalog_bundle *)right)->last_ms);
}

static struct pyro_error *drop_oldest(struct round *round, uint64_t excess)
{
    struct catalog_bundle *blocks = round->bundles.items;
    size_t count = 0;
    uint64_t freed = 0;
    vec_sort(&round->bundles, compare_ages);
    vec_each (bundle, &round->bundles) {
        if (bundle->size && freed < excess) {
            freed += bundle->size;
            blocks[count++] = *bundle;
        }
    }
    TRY(job_drop(round->store, blocks, count));
    if (count)
        log_info(
            round->store->options.log,
            "deleted the oldest %.1f MiB, from up to %" PRId64 " hours ago, for --max-disk-mib",
            (double)freed / (1 << 20), (round->now_ms - blocks[count - 1].last_ms) / MS_PER_HOUR);
    return NULL;
}

static struct pyro_error *measure(struct round *round, struct catalog_usage *usage)
{
    struct keeper *keeper = &round->store->keeper;
    TRY(round->store->catalog->ops->usage(round->store->catalog, usage));
    keeper->disk_bytes = usage->segments + usage->blocks + usage->attachments + usage->catalog;
    return NULL;
}

// Segments shrink when they are compacted, which is better than losing history to them.
static struct pyro_error *keep_under_cap(struct round *round)
{
    struct store *store = round->store;
    uint64_t cap = store->options.max_disk_bytes;
    struct catalog_usage usage;
    TRY(round->shards ? measure(round, &usage) : NULL);
    if (!(round->shards & 1))
        return NULL;
    if (cap && store->keeper.disk_bytes > cap && usage.segments > cap / 8) {
        TRY(store_end_epochs(store, NULL, &(uint64_t){0}));
        TRY(list_shards(round, ALL_SHARDS));
        compact_epochs(round);
        TRY(measure(round, &usage));
    }
    if (!cap || store->keeper.disk_bytes <= cap)
        return NULL;
    TRY(list_shards(round, ALL_SHARDS));
    TRY(drop_oldest(round, store->keeper.disk_bytes - cap));
    TRY(list_bundles(round));
    return measure(round, &usage);
}

static void count_bundles(const struct round *round)
{
    uint64_t blocks = 0;
    vec_each (bundle, &round->bundles)
        blocks += bundle->size > 0;
    round->store->keeper.blocks = blocks;
    round->store->keeper.waiting_epochs = round->bundles.len - blocks;
}

struct pyro_error *policy_apply(struct store *store, uint64_t shards, bool is_eager)
{
    // What frees room comes first, as the rest may need that.
    static void (*const steps[])(struct round *) = {drop_expired, compact_epochs, rewrite_old,
                                                    merge_days};
    int64_t now_ms = store->options.now_ns() / NS_PER_MS,
            retention_ms = store->options.retention_ms;
    AUTO(round_deinit)
    struct round round = {store, shards, is_eager, now_ms,
                          retention_ms ? MAX(now_ms - retention_ms, 0) : 0};
    int64_t until_ns = clock_monotonic_ns() + LONGEST_ROUND_NS;
    TRY(list_bundles(&round));
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
            steps[i](&round);
            has_changed |= round.has_changed;
            if (round.has_changed)
                pyro_error_destroy(store_collect_garbage(store));
            if (round.has_changed || steps[i] == merge_days) // which reorders them
                TRY(list_bundles(&round));
        }
        TRY(keep_under_cap(&round));
        count_bundles(&round);
        // Under a steady stream of uploads, others must get their turn.
        has_changed &= !round.first_error && (is_eager || !store->keeper.waiters);
        if (has_changed && !is_eager && clock_monotonic_ns() > until_ns) {
            sem_post(&store->keeper.has_work);
            break;
        }
    }
    return TAKE(round.first_error);
}
