// A version is deployed when it appears after another, or comes back after another has run without
// it. So a rolling deploy and a canary are one each, and so is a rollback.
#include "query/deploys.h"

#include <string.h>

#include "query/meter.h"
#include "query/scan.h"
#include "query/selector.h"
#include "store/limits.h"

#define CPU_TYPE "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
#define SHORTEST_ABSENCE_MS 30000
#define SAME_DEPLOY_MS (2 * MS_PER_MINUTE) // a build and a version label that change together

enum {
    MOST_BUCKETS = 4096,
    MISSED_UPLOADS = 4, // that make an absence
    MOST_DEPLOYS = 500
};

// The first that a series has counts.
static const char *const VERSION_LABELS[] = {"version",
                                             "service_version",
                                             "service.version",
                                             "app_version",
                                             "app_kubernetes_io_version",
                                             "service_git_ref",
                                             "git_sha",
                                             NULL};
static const char *const BUILD_LABELS[] = {LABEL_BUILD_ID, NULL};

/** A version's profiles in one bucket of time. */
struct sighting {
    int64_t first_ms, last_ms, duration_ms;
    uint32_t version;
};

struct finder {
    const char *const *labels;
    int64_t bucket_ms;
    struct meter meter;
    struct intern versions; // a label's name, a NUL and its value
    struct buf key;
    struct map buckets; // by version and time: an index in `sightings`, plus 1
    VEC(struct sighting) sightings;
};

typedef VEC(struct deploy) deploy_vec;

static void finder_deinit(struct finder *finder)
{
    intern_deinit(&finder->versions);
    buf_deinit(&finder->key);
    map_deinit(&finder->buckets);
    vec_deinit(&finder->sightings);
}

static struct pyro_error *read_version(void *context, struct series_labels labels,
                                       struct series_tag *tag)
{
    struct finder *finder = context;
    const char *const *name = finder->labels;
    while (*name && !*series_labels_get(labels, *name))
        name++;
    if (!(tag->is_wanted = *name != NULL))
        return NULL;
    finder->key.len = 0;
    buf_printf(&finder->key, "%s%c%s", *name, 0, series_labels_get(labels, *name));
    tag->group = intern_add(&finder->versions, finder->key.data, finder->key.len);
    return tag->group == INTERN_NONE ? error_no_memory() : buf_error(&finder->key);
}

static struct pyro_error *note_profile(void *context, const struct stored_profile *profile,
                                       struct series_tag tag)
{
    struct finder *finder = context;
    int64_t time_ms = profile->time_ms;
    struct map_entry *bucket = map_put(
        &finder->buckets, (uint64_t)tag.group << 32 | (uint32_t)(time_ms / finder->bucket_ms));
    if (!bucket)
        return error_no_memory();
    if (!bucket->number) {
        if (!vec_push(&finder->sightings, (struct sighting){time_ms, time_ms, 0, tag.group}))
            return error_no_memory();
        bucket->number = finder->sightings.len;
        TRY(meter_set(&finder->meter, METER_PROFILES,
                      3 * finder->sightings.len * sizeof(struct sighting)));
    }
    struct sighting *sighting = &finder->sightings.items[bucket->number - 1];
    sighting->first_ms = MIN(sighting->first_ms, time_ms);
    sighting->last_ms = MAX(sighting->last_ms, time_ms);
    sighting->duration_ms = MAX(sighting->duration_ms, profile->duration_ns / 1000000);
    return NULL;
}

static int compare_sightings(const void *left, const void *right)
{
    return COMPARE(((const struct sighting *)left)->first_ms,
                   ((const struct sighting *)right)->first_ms);
}

static struct pyro_error *add_deploy(const struct finder *finder, uint32_t from,
                                     const struct sighting *sighting, struct arena *arena,
                                     deploy_vec *out)
{
    const char *former = intern_data(&finder->versions, from);
    const char *label = intern_data(&finder->versions, sighting->version);
    struct deploy deploy = {sighting->first_ms, arena_strdup(arena, label),
                            arena_strdup(arena, strchr(former, 0) + 1),
                            arena_strdup(arena, strchr(label, 0) + 1)};
    return deploy.label && deploy.from && deploy.to && vec_push(out, deploy) ? NULL
                                                                             : error_no_memory();
}

// `own` is the version's sighting before, if it has one, and `first` the earliest of any.
static bool is_deploy(const struct sighting *sighting, const struct sighting *own,
                      const struct sighting *first)
{
    if (!own) // one that is seen in the first round of uploads may have been there all along
        return sighting->first_ms - first->first_ms >= MAX(first->duration_ms, 1);
    int64_t absence_ms = MAX(MISSED_UPLOADS * own->duration_ms, SHORTEST_ABSENCE_MS);
    return sighting[-1].first_ms - own->last_ms >= absence_ms;
}

static struct pyro_error *sweep(struct finder *finder, struct arena *arena, deploy_vec *out)
{
    vec_sort(&finder->sightings, compare_sightings);
    AUTO_FREE const struct sighting **last =
        calloc(intern_count(&finder->versions) + 1, sizeof(const struct sighting *));
    if (!last)
        return error_no_memory();
    vec_each (sighting, &finder->sightings) {
        if (is_deploy(sighting, last[sighting->version], finder->sightings.items))
            TRY(add_deploy(finder, sighting[-1].version, sighting, arena, out));
        last[sighting->version] = sighting;
    }
    return NULL;
}

static struct pyro_error *find(struct store *store, struct query query, const char *const *labels,
                               struct arena *arena, deploy_vec *out)
{
    int64_t length_ms = query.end_ms - query.start_ms;
    query.start_ms -= MIN(MAX(length_ms, MS_PER_HOUR), MS_PER_DAY);
    AUTO(finder_deinit)
    struct finder finder = {labels, MAX(length_ms / MOST_BUCKETS, 1000), {&query.limits}};
    TRY(query_scan(store, &query, &(struct visitor){read_version, note_profile, &finder}));
    return sweep(&finder, arena, out);
}

static bool has_deploy_near(const deploy_vec *deploys, size_t count, int64_t time_ms)
{
    for (size_t i = 0; i < count; i++)
        if (llabs(deploys->items[i].time_ms - time_ms) <= SAME_DEPLOY_MS)
            return true;
    return false;
}

static int compare_deploys(const void *left, const void *right)
{
    return COMPARE(((const struct deploy *)left)->time_ms, ((const struct deploy *)right)->time_ms);
}

struct pyro_error *query_deploys(struct store *store, const struct query *query,
                                 struct arena *arena, struct deploy_list *out)
{
    *out = (struct deploy_list){0};
    AUTO(selector_deinit) struct selector selector = {0};
    for (size_t i = 0; i < query->selector_count; i++)
        TRY(selector_parse(&selector, query->selectors[i]));
    if (!selector_demands(&selector, LABEL_SERVICE))
        return NULL;
    AUTO(vec_deinit) deploy_vec found = {0};
    TRY(find(store, *query, VERSION_LABELS, arena, &found));
    size_t of_versions = MIN(found.len, MOST_DEPLOYS), count = found.len;
    struct query of_cpu = *query;
    of_cpu.profile_type = CPU_TYPE;
    TRY(find(store, of_cpu, BUILD_LABELS, arena, &found));
    if (!(out->items = arena_array(arena, struct deploy, found.len)))
        return error_no_memory();
    for (size_t i = 0; i < found.len; i++) {
        int64_t time_ms = found.items[i].time_ms;
        if (time_ms >= query->start_ms &&
            (i < count || !has_deploy_near(&found, of_versions, time_ms)))
            out->items[out->len++] = found.items[i];
    }
    qsort(out->items, out->len, sizeof *out->items, compare_deploys);
    size_t surplus = out->len - MIN(out->len, MOST_DEPLOYS);
    *out = (struct deploy_list){out->items + surplus, out->len - surplus};
    return NULL;
}
