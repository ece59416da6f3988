// Random uploads, retries, restarts and queries, against a list that is searched from end to end.
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "support/profiles.h"
#include "support/stores.h"
#include "support/test.h"

enum {
    STEPS = 500,
    TIME_SPAN_MS = 300,
    PODS = 3,
    ANY = -1
};

static const char *const TENANTS[] = {"red", "blue"};
static const char *const TYPES[] = {"heap:objects:count::", "heap:space:bytes::"};

struct model_sample {
    int tenant, service, pod, route;
    int64_t time_ms, values[2];
    const char *stack;
};

struct model {
    struct test_store *t;
    unsigned short seed[3];
    VEC(struct model_sample) samples;
    int uploads;
};

struct question {
    int tenant, type, service, route, not_pod;
    struct query query;
};

static int pick(struct model *m, int count)
{
    return (int)(nrand48(m->seed) % count);
}

// Adds a random stack, whose frames differ in their lines too, and returns it as folded text.
static const char *add_stack(struct model *m, struct pyro_profile *profile, uint32_t *id)
{
    uint32_t locations[6];
    size_t depth = 1 + pick(m, ARRAY_LEN(locations));
    const char *text = "";
    for (size_t i = 0; i < depth; i++) {
        const char *name = arena_printf(&m->t->arena, "f%d", pick(m, 1 + pick(m, 12)));
        struct function function = {profile_add_string(profile, name)};
        struct line line = {profile_add_function(profile, function), pick(m, 2)};
        locations[depth - 1 - i] = profile_add_location(profile, 0, 0, &line, 1);
        text = arena_printf(&m->t->arena, "%s%s%s", text, i ? ";" : "", name);
    }
    *id = profile_add_stack(profile, locations, depth);
    return text;
}

static void upload(struct model *m)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(profile_create(&profile));
    profile_add_type(profile, "objects", "count");
    profile_add_type(profile, "space", "bytes");
    struct model_sample sample = {pick(m, 2), pick(m, 2), pick(m, PODS),
                                  .time_ms = 1 + pick(m, TIME_SPAN_MS)};
    for (int left = pick(m, 20); left > 0; left--) {
        uint32_t stack;
        sample.stack = add_stack(m, profile, &stack);
        sample.route = pick(m, 2);
        sample.values[0] = 1 + pick(m, 5);
        sample.values[1] = 4096 * (1 + (int64_t)pick(m, 1 << 24));
        struct label route = {.key = profile_add_string(profile, "route"),
                              .text = profile_add_string(profile, sample.route ? "r1" : "r0")};
        profile_add_sample(profile, stack, profile_add_labels(profile, &route, 1), sample.values);
        assert_true(vec_push(&m->samples, sample));
    }
    const char *labels = arena_printf(&m->t->arena, "__name__=heap,service_name=s%d,pod=p%d",
                                      sample.service, sample.pod);
    m->uploads++;
    struct store_upload given = {labels_of(m->t, labels), profile,
                                 sample.time_ms * NS_PER_MS + pick(m, NS_PER_MS), &m->uploads,
                                 sizeof m->uploads};
    do {
        assert_ok(store_write(m->t->store, TENANTS[sample.tenant], &given, 1));
        if (!pick(m, 12))
            test_store_reopen(m->t);
    } while (!pick(m, 5));
}

static struct question ask(struct model *m)
{
    struct question q = {pick(m, 2), pick(m, 2), pick(m, 3) - 1, pick(m, 3) - 1, pick(m, PODS + 1)};
    struct arena *arena = &m->t->arena;
    const char *selector = arena_printf(
        arena, "{%s%spod!=\"p%d\"}",
        q.service == ANY ? "" : arena_printf(arena, "service_name=\"s%d\",", q.service),
        q.route == ANY ? "" : arena_printf(arena, "route=~\".*%d\",", q.route), q.not_pod);
    q.query = query_of(m->t, selector);
    q.query.tenant = TENANTS[q.tenant];
    q.query.profile_type = TYPES[q.type];
    q.query.start_ms = pick(m, TIME_SPAN_MS / 2);
    q.query.end_ms = q.query.start_ms + pick(m, TIME_SPAN_MS);
    return q;
}

static bool is_asked_for(const struct question *q, const struct model_sample *sample,
                         int64_t start_ms, int64_t end_ms)
{
    return sample->tenant == q->tenant && sample->pod != q->not_pod &&
           (q->service == ANY || sample->service == q->service) &&
           (q->route == ANY || sample->route == q->route) && sample->time_ms >= start_ms &&
           sample->time_ms <= end_ms;
}

static const char *normalised(struct model *m, struct buf *text)
{
    AUTO(profile_release) struct pyro_profile *profile = folded(buf_str(text));
    return arena_strdup(&m->t->arena, folded_text(profile, 0));
}

// Finds each node's parent by where it lies, as a viewer does.
static const char *flame_graph_as_folded(struct model *m, const struct flame_graph *graph)
{
    struct span {
        int64_t end;
        const char *path;
    } *above = arena_array(&m->t->arena, struct span, 1);
    *above = (struct span){graph->total, ""};
    AUTO(buf_deinit) struct buf text = {0};
    for (size_t depth = 1; depth < graph->level_count; depth++) {
        const struct flame_level *level = &graph->levels[depth];
        struct span *spans = arena_array(&m->t->arena, struct span, level->len / 4);
        int64_t x = 0;
        for (size_t i = 0; i < level->len / 4; i++) {
            const int64_t *node = &level->values[4 * i];
            x += node[0] + node[1];
            while (above->end < x)
                above++;
            spans[i] = (struct span){
                x, arena_printf(&m->t->arena, "%s;%s", above->path, graph->names.items[node[3]])};
            if (node[2])
                buf_printf(&text, "%s %" PRId64 "\n", spans[i].path + 1, node[2]);
        }
        above = spans;
    }
    return normalised(m, &text);
}

// Returns whether there was any data to compare.
static bool check_merges(struct model *m, const struct question *q)
{
    AUTO(buf_deinit) struct buf text = {0};
    vec_each (sample, &m->samples)
        if (is_asked_for(q, sample, q->query.start_ms, q->query.end_ms))
            buf_printf(&text, "%s %" PRId64 "\n", sample->stack, sample->values[q->type]);
    const char *expected = normalised(m, &text);
    assert_string_equal(merged_by(m->t, &q->query), expected);
    struct flame_graph graph;
    assert_ok(query_flame_graph(m->t->store, &q->query, 0, &m->t->arena, &graph));
    assert_string_equal(flame_graph_as_folded(m, &graph), expected);
    return *expected;
}

static int64_t total_of(struct model *m, const struct question *q, int pod, int64_t start_ms,
                        int64_t end_ms)
{
    int64_t total = 0;
    vec_each (sample, &m->samples)
        if (sample->pod == pod && is_asked_for(q, sample, start_ms, end_ms))
            total += sample->values[q->type];
    return total;
}

static void check_timelines(struct model *m, const struct question *q)
{
    int64_t step = 1 + pick(m, 60);
    const char *found = timelines_text(m->t, &q->query,
                                       (struct timeline_options){step, (const char *[]){"pod"}, 1});
    size_t expected_len = 0;
    for (int pod = 0; pod < PODS; pod++) {
        AUTO(buf_deinit) struct buf points = {0};
        for (int64_t at = q->query.start_ms; at <= q->query.end_ms; at += step) {
            int64_t total = total_of(m, q, pod, at - step + 1, at);
            if (total)
                buf_printf(&points, " %" PRId64 "=%" PRId64, at, total);
        }
        if (!points.len)
            continue;
        const char *line = arena_printf(&m->t->arena, "pod=p%d:%s\n", pod, buf_str(&points));
        assert_non_null(strstr(found, line));
        expected_len += strlen(line);
    }
    assert_int_equal(strlen(found), expected_len);
}

static void check_label_values(struct model *m, const struct question *q)
{
    AUTO(buf_deinit) struct buf expected = {0};
    for (int pod = 0; pod < PODS; pod++)
        if (total_of(m, q, pod, q->query.start_ms, q->query.end_ms))
            buf_printf(&expected, "%sp%d", expected.len ? " " : "", pod);
    struct string_list list;
    assert_ok(query_label_values(m->t->store, &q->query, "pod", &m->t->arena, &list));
    assert_string_equal(list_text(m->t, list), buf_str(&expected));
}

static void run_model(struct test_store *t, unsigned short seed)
{
    struct model m = {t, {seed, 1, 2}};
    int with_data = 0;
    for (int step = 0; step < STEPS; step++) {
        if (!pick(&m, 100))
            test_now_ms += 24 * 3600 * 1000;
        if (pick(&m, 3)) {
            upload(&m);
            continue;
        }
        struct question question = ask(&m);
        with_data += check_merges(&m, &question);
        check_timelines(&m, &question);
        check_label_values(&m, &question);
    }
    assert_true(with_data > STEPS / 5);
    assert_string_equal(buf_str(&t->logged), "");
    vec_deinit(&m.samples);
}

TEST(answers_equal_those_of_a_naive_model)
{
    TEST_STORE(t);
    run_model(&t, 1);
}

TEST(answers_equal_those_of_a_naive_model_while_epochs_end_and_are_evicted)
{
    TEST_STORE(t, .cache_bytes = 60000, .epoch_bytes = 19000);
    run_model(&t, 2);
}
