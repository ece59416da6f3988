// Random uploads, retries, compactions, deletions, restarts and queries, against a list that is
// searched from end to end. In a cluster, they move from node to node.
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "query/selection.h"
#include "store/stats.h"
#include "support/profiles.h"
#include "support/stores.h"
#include "support/test.h"

enum {
    PODS = 3,
    ANY = -1
};

#define START_MS (MS_PER_DAY - 2 * MS_PER_HOUR)

static const char *const TENANTS[] = {"red", "blue"};
static const char *const TYPES[] = {
    "heap:objects:count::", "heap:inuse_space:bytes::", "heap:space:bytes::"};

struct model_sample {
    int tenant, service, pod, route;
    int64_t time_ms, values[2];
    const char *stack;
};

struct model {
    struct test_store *t;
    int steps, question_odds;
    int64_t span_ms; // of the uploads' times
    int stacks;      // how many different ones there are; 0 for no end of them
    bool is_one_service;
    bool is_sampled; // the second type is a sum, and nearly always the same multiple of the first

    unsigned short seed[3];
    int64_t now_ms;
    int rollups_used;
    VEC(struct model_sample) samples;
    int uploads, writes;
};

struct question {
    int tenant, type, service, route, not_pod;
    struct query query;
};

static int pick(struct model *m, int count)
{
    return (int)(nrand48(m->seed) % count);
}

// Some are at or next to the bounds of roll-ups.
static int64_t pick_time(struct model *m)
{
    int64_t ms = pick(m, (int)m->span_ms);
    if (m->span_ms > MS_PER_HOUR && !pick(m, 3))
        ms -= ms % (pick(m, 2) ? MS_PER_HOUR : 5 * MS_PER_MINUTE) + pick(m, 3);
    return START_MS + ms + 1;
}

// Adds a random stack, whose frames differ in their lines too, and returns it as folded text.
static const char *add_stack(struct model *m, struct pyro_profile *profile, uint32_t *id)
{
    struct model known = {m->t, .seed = {0, (unsigned short)pick(m, m->stacks ?: 1) * 7919U}};
    m = m->stacks ? &known : m;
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
    profile_add_type(profile, m->is_sampled ? "space" : "inuse_space", "bytes");
    int choices = m->is_one_service ? 1 : 2;
    bool is_out_of_order = !pick(m, 4);
    struct model_sample sample = {pick(m, choices), pick(m, choices), pick(m, PODS),
                                  .time_ms = is_out_of_order ? pick_time(m) : m->now_ms};
    int64_t period = m->is_sampled ? 1000 * (1 + !pick(m, m->steps / 2)) : 7 * pick(m, 2);
    for (int left = pick(m, 20); left > 0; left--) {
        uint32_t stack;
        sample.stack = add_stack(m, profile, &stack);
        sample.route = pick(m, 2);
        sample.values[0] = 1 + pick(m, 5);
        sample.values[1] =
            period ? period * sample.values[0] : 4096 * (1 + (int64_t)pick(m, 1 << 24));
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
        if (!pick(m, m->steps / 40))
            test_store_reopen(m->t);
        if (++m->writes % 3 == 0)
            test_store_swap(m->t);
    } while (!pick(m, 5));
}

static struct question ask(struct model *m)
{
    struct question q = {pick(m, m->is_one_service ? 1 : 2), pick(m, 2), pick(m, 3) - 1,
                         pick(m, 2) ? ANY : pick(m, 2), pick(m, 2 * PODS)};
    struct arena *arena = &m->t->arena;
    const char *selector = arena_printf(
        arena, "{%s%spod!=\"p%d\"}",
        q.service == ANY ? "" : arena_printf(arena, "service_name=\"s%d\",", q.service),
        q.route == ANY ? "" : arena_printf(arena, "route=~\".*%d\",", q.route), q.not_pod);
    q.query = query_of(m->t, selector);
    q.query.tenant = TENANTS[q.tenant];
    q.query.profile_type = TYPES[q.type && m->is_sampled ? 2 : q.type];
    int64_t one = pick(m, 3) ? pick_time(m) : START_MS;
    int64_t other = pick(m, 3) ? pick_time(m) : START_MS + m->span_ms;
    q.query.start_ms = MIN(one, other);
    q.query.end_ms = MAX(one, other);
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

    AUTO(call_tree_deinit) struct call_tree tree = {0};
    struct flame_graph trimmed_later;
    int64_t max_nodes = 1 + pick(m, 40);
    assert_ok(query_call_tree(m->t->store, &q->query, &tree));
    assert_ok(flame_graph_of_tree(&tree, max_nodes, &m->t->arena, &trimmed_later));
    assert_ok(query_flame_graph(m->t->store, &q->query, max_nodes, &m->t->arena, &graph));
    assert_string_equal(flame_graph_as_folded(m, &graph), flame_graph_as_folded(m, &trimmed_later));
    return *expected;
}

static void check_adjacent_ranges(struct model *m, const struct query *whole)
{
    struct query left = *whole, right = *whole;
    left.end_ms = pick_time(m);
    right.start_ms = left.end_ms + 1;
    if (left.end_ms < left.start_ms || right.start_ms > right.end_ms)
        return;
    AUTO(buf_deinit) struct buf both = {0};
    buf_printf(&both, "%s%s", merged_by(m->t, &left), merged_by(m->t, &right));
    assert_string_equal(normalised(m, &both), merged_by(m->t, whole));
}

// Means are rounded along the tree, which is the same whatever order its parts were read in.
static const char *mean_of(struct model *m, struct query query, bool avoids_rollups)
{
    query.arithmetic = QUERY_AVERAGE_IN_USE;
    query.avoids_rollups = avoids_rollups;
    struct flame_graph graph;
    assert_ok(query_flame_graph(m->t->store, &query, 0, &m->t->arena, &graph));
    return flame_graph_as_folded(m, &graph);
}

static void check_rollups(struct model *m, struct question q)
{
    AUTO(selection_deinit) struct selection selection = {.rollup_use = ROLLUPS_PLAIN};
    assert_ok(selection_read(&selection, m->t->store, &q.query, &(struct meter){&q.query.limits}));
    m->rollups_used += selection.rollups.len > 0;
    q.query.avoids_rollups = true;
    check_merges(m, &q);
    assert_string_equal(mean_of(m, q.query, false), mean_of(m, q.query, true));
}

static void delete_some(struct model *m)
{
    struct question q = ask(m);
    q.query.end_ms = MIN(q.query.end_ms, q.query.start_ms + m->span_ms / 8);
    assert_ok(query_delete(m->t->store, &q.query));
    size_t kept = 0;
    vec_each (sample, &m->samples)
        if (!is_asked_for(&q, sample, q.query.start_ms, q.query.end_ms))
            m->samples.items[kept++] = *sample;
    m->samples.len = kept;
}

static void compact_some(struct model *m)
{
    struct query query = ask(m).query;
    const char *mean = mean_of(m, query, false);
    test_now_ms += pick(m, 30) * MS_PER_MINUTE;
    assert_ok(store_maintain(m->t->store, !pick(m, 4)));
    assert_string_equal(mean_of(m, query, false), mean);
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
    int64_t step = 1 + m->span_ms / 100 + pick(m, (int)m->span_ms / 5);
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

static void run_model(struct model *m)
{
    const char *seed = getenv("PYRO_TEST_SEED");
    m->seed[1] = seed ? (unsigned short)strtol(seed, NULL, 10) : 1;
    int questions = 0, with_data = 0;
    for (int step = 0; step < m->steps; step++) {
        m->now_ms = START_MS + 1 + m->span_ms * step / m->steps;
        upload(m);
        if (!pick(m, m->steps / 25))
            compact_some(m);
        if (!pick(m, m->steps / 6))
            delete_some(m);
        if (pick(m, m->question_odds))
            continue;
        struct question question = ask(m);
        questions++;
        with_data += check_merges(m, &question);
        check_rollups(m, question);
        check_adjacent_ranges(m, &question.query);
        check_timelines(m, &question);
        check_label_values(m, &question);
    }
    assert_true(with_data > questions / 4);
    assert_string_equal(buf_str(&m->t->logged), "");
    compact(m->t);
    assert_int_equal(count_files(m->t, "segments/*"), 0);
    assert_int_equal(count_files(m->t, "blocks/*"), store_stats(m->t->store).blocks);
    vec_deinit(&m->samples);
}

TEST(answers_equal_those_of_a_naive_model)
{
    TEST_STORE(t);
    run_model(&(struct model){&t, .steps = 300, .question_odds = 2, .span_ms = 300});
}

TEST(answers_equal_those_of_a_naive_model_with_little_memory_and_across_days)
{
    TEST_STORE(t, .memory_bytes = 120000, .epoch_bytes = 19000, .block_weight = 30000);
    run_model(&(struct model){&t, .steps = 300, .question_odds = 2, .span_ms = 3 * MS_PER_DAY,
                              .seed = {2}});
}

TEST(answers_equal_those_of_a_naive_model_where_rollups_stand_in_for_profiles)
{
    for (int is_sampled = 0; is_sampled <= 1; is_sampled++) {
        TEST_STORE(t);
        struct model m = {
            &t,           .steps = 1200,          .question_odds = 12, .span_ms = 4 * MS_PER_HOUR,
            .stacks = 12, .is_one_service = true, is_sampled,          .seed = {3}};
        run_model(&m);
        assert_true(m.rollups_used > 10);
    }
}
