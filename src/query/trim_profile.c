#include "query/trim_profile.h"

#include <string.h>

#include "profile/frames.h"
#include "profile/rewrite.h"
#include "query/merge.h"

struct trimming {
    struct rewrite rewrite;
    struct frame_names names;
    struct call_tree tree; // never finished; its name ids are those of `names`
    int64_t threshold;
    uint32_t *copies; // of locations; 0 until copied
    VEC(uint32_t) stack;
};

static void trimming_deinit(struct trimming *trimming)
{
    rewrite_deinit(&trimming->rewrite);
    frame_names_deinit(&trimming->names);
    call_tree_deinit(&trimming->tree);
    free(trimming->copies);
    vec_deinit(&trimming->stack);
}

static struct pyro_error *find_threshold(struct trimming *t, size_t max_nodes, struct meter *meter)
{
    const struct pyro_profile *profile = t->rewrite.from;
    TRY(frame_names_init(&t->names, profile));
    TRY(call_tree_init(&t->tree));
    for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
        TRY(frame_names_of_stack(&t->names, profile_sample(profile, i)->stack));
        uint32_t node = CALL_TREE_ROOT;
        vec_each (name, &t->names.stack) {
            node = call_tree_add_child(&t->tree, node, *name);
            int64_t *total = &t->tree.nodes.items[node].total;
            *total = add_saturating(*total, *profile_values(profile, i));
        }
        TRY(meter_set(meter, METER_KEPT, call_tree_peak_bytes(&t->tree)));
    }
    return t->tree.failed ? error_no_memory()
                          : call_tree_threshold(&t->tree, max_nodes, &t->threshold);
}

// Gives how many frames to keep from the root, inlined ones included, or SIZE_MAX for all.
static struct pyro_error *count_kept_frames(struct trimming *t, uint32_t stack, size_t *out)
{
    *out = SIZE_MAX;
    if (!t->threshold)
        return NULL;
    TRY(frame_names_of_stack(&t->names, stack));
    uint32_t node = CALL_TREE_ROOT;
    for (size_t i = 0; i < t->names.stack.len && *out == SIZE_MAX; i++) {
        node = call_tree_add_child(&t->tree, node, t->names.stack.items[i]);
        if (t->tree.nodes.items[node].total < t->threshold)
            *out = i;
    }
    return NULL;
}

// Copies a location with at most `*frames` of its outermost lines, and deducts them.
static uint32_t copy_location(struct trimming *t, uint32_t id, size_t *frames)
{
    if (!t->copies[id])
        t->copies[id] = rewrite_location(&t->rewrite, id);
    const struct location *copy = profile_location(t->rewrite.to, t->copies[id]);
    size_t kept = MIN(MAX(copy->line_count, 1), *frames);
    *frames -= kept;
    if (kept >= copy->line_count)
        return t->copies[id];
    return profile_add_location(t->rewrite.to, copy->mapping, 0,
                                copy->lines + copy->line_count - kept, kept);
}

static struct pyro_error *copy_sample(struct trimming *t, uint32_t index)
{
    struct pyro_profile *from = t->rewrite.from, *to = t->rewrite.to;
    uint32_t stack = profile_sample(from, index)->stack;
    size_t depth, frames;
    const uint32_t *locations = profile_stack(from, stack, &depth);
    TRY(count_kept_frames(t, stack, &frames));
    bool is_cut = frames != SIZE_MAX;
    if (!vec_resize(&t->stack, depth + 1))
        return error_no_memory();
    uint32_t *end = t->stack.items + t->stack.len, *leaf = end;
    while (depth && frames)
        *--leaf = copy_location(t, locations[--depth], &frames);
    if (is_cut)
        *--leaf = profile_add_named_location(to, FRAME_OTHER, strlen(FRAME_OTHER));
    profile_add_sample(to, profile_add_stack(to, leaf, (size_t)(end - leaf)), 0,
                       profile_values(from, index));
    return NULL;
}

struct pyro_error *trim_profile(struct pyro_profile *profile, size_t max_nodes, struct meter *meter)
{
    AUTO(trimming_deinit) struct trimming t = {0};
    TRY(rewrite_init(&t.rewrite, profile));
    if (max_nodes)
        TRY(find_threshold(&t, max_nodes, meter));
    t.copies = calloc(intern_count(&profile->locations), sizeof *t.copies);
    if (!t.copies)
        return error_no_memory();
    for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
        TRY(limits_check_time(meter->limits));
        if (*profile_values(profile, i))
            TRY(copy_sample(&t, i));
    }
    return rewrite_commit(&t.rewrite);
}
