#include "workload/late_labels.h"

#include <string.h>

#include "profile/extract.h"

enum {
    MAX_HELD_STACKS = 10000 // with the API server away, every new container waits
};

static bool is_waiting(const struct label_set *labels)
{
    return *label_set_get(labels, LABEL_WAIT_UNTIL);
}

// Where the samples of one label set go. Nowhere, if they are dropped.
struct route {
    bool is_known;
    struct extract *to;
    uint32_t labels;
};

struct sorter {
    struct labeller *labeller;
    bool may_wait;
    const struct pyro_profile *profile;
    struct extract ready, held;
    VEC(struct route) routes; // by label set
};

static void sorter_deinit(struct sorter *sorter)
{
    extract_deinit(&sorter->ready);
    extract_deinit(&sorter->held);
    vec_deinit(&sorter->routes);
}

// Those that tell a thread are not the labeller's, and pass as they are.
static bool is_of_process(const struct pyro_profile *profile, const struct label *label)
{
    return label->text && strcmp(profile_string(profile, label->key), LABEL_THREAD_NAME) != 0;
}

static struct pyro_error *find_route(struct sorter *sorter, uint32_t id, struct route *route)
{
    const struct pyro_profile *from = sorter->profile;
    size_t count;
    const struct label *old = profile_labels(from, id, &count);
    AUTO(arena_deinit) struct arena arena = {0};
    AUTO(label_set_deinit) struct label_set labels = {0};
    for (size_t i = 0; i < count; i++)
        if (is_of_process(from, &old[i]))
            label_set_put(&labels, profile_string(from, old[i].key),
                          profile_string(from, old[i].text));
    route->is_known = true;
    if (is_waiting(&labels)) {
        TRY(labeller_finish(sorter->labeller, sorter->may_wait, &labels, &arena));
        if (!labels.list.len)
            return NULL;
    }
    route->to = is_waiting(&labels) ? &sorter->held : &sorter->ready;
    struct rewrite *rewrite = &route->to->rewrite;
    struct label *all = arena_array(&arena, struct label, count + labels.list.len + 1), *end = all;
    if (!all)
        return error_no_memory();
    for (size_t i = 0; i < count; i++)
        if (!is_of_process(from, &old[i]))
            *end++ = rewrite_label(rewrite, old[i]);
    vec_each (label, &labels.list)
        *end++ = (struct label){.key = profile_add_string(rewrite->to, label->name),
                                .text = profile_add_repaired(rewrite->to, label->value)};
    route->labels = profile_add_labels(rewrite->to, all, (size_t)(end - all));
    return label_set_error(&labels);
}

struct pyro_error *late_labels_settle(struct late_labels *late, bool is_last,
                                      struct pyro_profile *profile)
{
    AUTO(profile_release) struct pyro_profile *earlier = TAKE(late->held);
    if (earlier)
        TRY(rewrite_copy_samples(profile, earlier));
    if (intern_find(&profile->strings, LABEL_WAIT_UNTIL, strlen(LABEL_WAIT_UNTIL)) == INTERN_NONE)
        return NULL;
    bool has_room = !earlier || profile_sample_count(earlier) < MAX_HELD_STACKS;
    AUTO(sorter_deinit) struct sorter sorter = {late->labeller, has_room && !is_last, profile};
    TRY(extract_init(&sorter.ready, profile));
    TRY(extract_init(&sorter.held, profile));
    if (!vec_resize(&sorter.routes, intern_count(&profile->label_sets)))
        return error_no_memory();
    for (uint32_t index = 0; index < profile_sample_count(profile); index++) {
        uint32_t labels = profile_sample(profile, index)->labels;
        struct route *route = &sorter.routes.items[labels];
        if (!route->is_known)
            TRY(find_route(&sorter, labels, route));
        if (route->to)
            extract_sample(route->to, index, route->labels);
    }
    TRY(profile_error(sorter.held.rewrite.to));
    if (profile_sample_count(sorter.held.rewrite.to))
        late->held = TAKE(sorter.held.rewrite.to);
    return rewrite_commit(&sorter.ready.rewrite);
}

void late_labels_deinit(struct late_labels *late)
{
    profile_destroy(TAKE(late->held));
}
