#include "support/stores.h"

#include <fnmatch.h>
#include <ftw.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "store/cluster/node.h"
#include "store/internal.h"
#include "support/profiles.h"
#include "support/test.h"

_Atomic int64_t test_now_ms;

static int64_t read_test_clock(void)
{
    return test_now_ms * NS_PER_MS;
}

static void keep_line(void *context, enum log_level level, const char *line)
{
    (void)level;
    buf_printf(context, "%s\n", line);
}

static void start_cluster(struct test_store *t, const char *url)
{
    struct pg_pool *pool;
    assert_ok(pg_pool_open(url, &pool));
    assert_ok(pg_run(pool, "DROP SCHEMA IF EXISTS pyrometer CASCADE", NULL, NULL));
    pg_pool_close(pool);
    t->options.cluster.postgres_url = url;
    t->options.cluster.s3.bucket =
        arena_printf(&t->arena, "%s%s", getenv("PYRO_TEST_S3_BUCKET"), strrchr(t->path, '/'));
    t->options.cluster.cache_bytes = t->options.memory_bytes * 4;
    assert_ok(store_open(&t->options, &t->other));
}

void test_store_init(struct test_store *t, struct store_options options)
{
    test_now_ms = 1699963200000;
    snprintf(t->path, sizeof t->path, "%s/pyrometer-store-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    assert_non_null(mkdtemp(t->path));
    t->log = (struct log){LOG_LEVEL_WARN, keep_line, &t->logged};
    t->options = options;
    t->options.path = t->path;
    t->options.log = &t->log;
    t->options.now_ns = read_test_clock;
    t->options.is_maintained_by_hand = true;
    const char *url = getenv("PYRO_TEST_POSTGRES_URL");
    if (url)
        start_cluster(t, url);
    test_store_reopen(t);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void test_store_deinit(struct test_store *t)
{
    store_close(t->store);
    store_close(t->other);
    nftw(t->path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    buf_deinit(&t->logged);
    arena_deinit(&t->arena);
}

void test_store_reopen(struct test_store *t)
{
    store_close(TAKE(t->store));
    assert_ok(store_open(&t->options, &t->store));
}

void test_store_swap(struct test_store *t)
{
    struct store *former = t->store;
    t->store = t->other ?: former;
    t->other = t->other ? former : NULL;
}

// A file stays until every node has heard that it was replaced.
void compact(struct test_store *t)
{
    assert_ok(store_maintain(t->store, true));
    if (t->other)
        assert_ok(node_beat(t->other) ?: node_beat(t->other) ?: store_maintain(t->store, true));
}

struct count {
    const char *pattern;
    size_t matches;
};

static struct pyro_error *count_match(void *context, const char *key)
{
    struct count *count = context;
    count->matches += !fnmatch(count->pattern, key, 0);
    return NULL;
}

size_t count_files(struct test_store *t, const char *pattern)
{
    if (t->other) {
        struct count count = {pattern};
        const char *folder = arena_copy(&t->arena, pattern, strcspn(pattern, "/"));
        assert_ok(t->store->blobs->ops->list(t->store->blobs, folder, count_match, &count));
        return count.matches;
    }
    glob_t found = {0};
    size_t count = glob(path_in(t, pattern), 0, NULL, &found) ? 0 : found.gl_pathc;
    globfree(&found);
    return count;
}

const char *path_in(struct test_store *t, const char *name)
{
    return arena_printf(&t->arena, "%s/%s", t->path, name);
}

struct series_labels labels_of(struct test_store *t, const char *text)
{
    char *rest = arena_strdup(&t->arena, text);
    struct series_label *items = arena_array(&t->arena, struct series_label, strlen(text));
    size_t len = 0;
    for (char *pair; (pair = strsep(&rest, ",")) && *pair; len++) {
        items[len].name = strsep(&pair, "=");
        items[len].value = pair;
    }
    return (struct series_labels){items, len};
}

const char *labels_text(struct test_store *t, struct series_labels labels)
{
    AUTO(buf_deinit) struct buf text = {0};
    for (size_t i = 0; i < labels.len; i++)
        buf_printf(&text, "%s%s=%s", i ? "," : "", labels.items[i].name, labels.items[i].value);
    return arena_strdup(&t->arena, buf_str(&text));
}

static struct pyro_error *add_all(struct intake *intake, const struct store_upload *uploads,
                                  size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(intake_add(intake, &uploads[i]));
    return NULL;
}

struct pyro_error *store_submit(struct store *store, const char *tenant,
                                const struct store_upload *uploads, size_t count,
                                store_done_fn *done, void *context)
{
    AUTO(intake_deinit) struct intake intake = {store, tenant};
    TRY(add_all(&intake, uploads, count));
    intake_submit(&intake, done, context);
    return NULL;
}

struct pyro_error *store_write(struct store *store, const char *tenant,
                               const struct store_upload *uploads, size_t count)
{
    AUTO(intake_deinit) struct intake intake = {store, tenant};
    TRY(add_all(&intake, uploads, count));
    return intake_commit(&intake);
}

struct pyro_error *put(struct test_store *t, const char *labels, int64_t time_ms,
                       const char *stacks)
{
    AUTO(profile_release) struct pyro_profile *profile = folded(stacks);
    struct store_upload upload = {labels_of(t, arena_printf(&t->arena, "__name__=cpu,%s", labels)),
                                  profile, time_ms * NS_PER_MS, stacks, strlen(stacks)};
    return store_write(t->store, TEST_TENANT, &upload, 1);
}

struct pyro_error *put_profile(struct test_store *t, const char *labels,
                               const struct pyro_profile *profile)
{
    struct store_upload upload = {labels_of(t, labels), profile};
    return store_write(t->store, TEST_TENANT, &upload, 1);
}

struct query query_of(struct test_store *t, const char *selector)
{
    const char **selectors = arena_array(&t->arena, const char *, 1);
    selectors[0] = selector;
    return (struct query){TEST_TENANT, TEST_TYPE, selectors, 1, 0, INT64_MAX};
}

const char *merged_by(struct test_store *t, const struct query *query)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(query_profile(t->store, query, &profile));
    return arena_strdup(&t->arena, folded_text(profile, 0));
}

const char *merged(struct test_store *t, const char *selector)
{
    struct query query = query_of(t, selector);
    return merged_by(t, &query);
}

const char *list_text(struct test_store *t, struct string_list list)
{
    AUTO(buf_deinit) struct buf text = {0};
    for (size_t i = 0; i < list.len; i++)
        buf_printf(&text, "%s%s", i ? " " : "", list.items[i]);
    return arena_strdup(&t->arena, buf_str(&text));
}

const char *timelines_text(struct test_store *t, const struct query *query,
                           struct timeline_options options)
{
    struct timeline_list list;
    assert_ok(query_timelines(t->store, query, &options, &t->arena, &list));
    AUTO(buf_deinit) struct buf text = {0};
    for (const struct timeline *line = list.items; line < list.items + list.len; line++) {
        buf_printf(&text, "%s:", labels_text(t, line->labels));
        for (size_t i = 0; i < line->point_count; i++)
            buf_printf(&text, " %" PRId64 "=%" PRId64, line->points[i].time_ms,
                       line->points[i].value);
        buf_puts(&text, "\n");
    }
    return arena_strdup(&t->arena, buf_str(&text));
}
