// Merges the profiles of a query into one, at the level of lines and addresses.
#include <string.h>

#include "base/clock.h"
#include "profile/profile_type.h"
#include "query/merge.h"
#include "query/scan.h"
#include "query/source_links.h"
#include "query/trim_profile.h"
#include "store/location_copier.h"

struct profile_builder {
    struct pyro_profile *profile;
    const struct profile_shape *shape;
    struct meter meter;
    VEC(uint32_t) stack;
    VEC(struct line) lines;
};

static void builder_deinit(struct profile_builder *builder)
{
    profile_destroy(builder->profile);
    vec_deinit(&builder->stack);
    vec_deinit(&builder->lines);
}

// Each frame of a stack is in the profile, in its encoding, and as 8 bytes in the reply.
static size_t peak_bytes(const struct pyro_profile *profile)
{
    return answer_bytes_of(&profile->strings) + answer_bytes_of(&profile->functions) +
           2 * answer_bytes_of(&profile->locations) + answer_bytes_of(&profile->stacks) +
           128 * (size_t)profile_sample_count(profile);
}

static uint32_t without_line(struct profile_builder *builder, uint32_t id)
{
    const struct location *location = profile_location(builder->profile, id);
    if (!location->line_count)
        return id;
    if (!vec_resize(&builder->lines, location->line_count)) {
        builder->profile->failed = true;
        return 0;
    }
    memcpy(builder->lines.items, location->lines, location->line_count * sizeof(struct line));
    builder->lines.items[0].line = 0;
    return profile_add_location(builder->profile, location->mapping, 0, builder->lines.items,
                                location->line_count);
}

static struct pyro_error *add_stack(struct profile_builder *builder, struct location_copier *copier,
                                    const struct merge_part *part, uint32_t stack)
{
    const struct trie_node *nodes = part->dictionary->stacks.nodes.items;
    size_t most = builder->shape->leaf_locations ?: SIZE_MAX;
    builder->stack.len = 0;
    for (uint32_t node = dictionary_node(part->dictionary, stack);
         node && builder->stack.len < most; node = nodes[node].parent)
        if (!vec_push(&builder->stack, location_copy(copier, nodes[node].key)))
            return error_no_memory();
    if (builder->shape->ignores_leaf_line && builder->stack.len)
        builder->stack.items[0] = without_line(builder, builder->stack.items[0]);
    struct pyro_profile *profile = builder->profile;
    profile_add_sample(profile,
                       profile_add_stack(profile, builder->stack.items, builder->stack.len), 0,
                       &part->sums[stack]);
    return meter_set(&builder->meter, METER_ANSWER, peak_bytes(profile));
}

static struct pyro_error *add_to_profile(void *context, const struct merge_part *part)
{
    struct profile_builder *builder = context;
    AUTO(location_copier_deinit) struct location_copier copier = {0};
    TRY(location_copier_init(&copier, part->dictionary->symbols, builder->profile));
    TRY(link_source(&copier, part->labels));
    for (uint32_t stack = 0; stack < dictionary_stack_count(part->dictionary); stack++)
        if (part->sums[stack] > 0)
            TRY(add_stack(builder, &copier, part, stack));
    return profile_error(builder->profile);
}

// Periods are not stored, as they differ between uploads. These are what Pyroscope's clients get.
static int64_t nominal_period(const struct profile_type *type)
{
    if (!strcmp(type->name, "process_cpu"))
        return NS_PER_SEC;
    return !strcmp(type->name, "memory") ? 512 * 1024 : 1;
}

static struct pyro_error *describe(struct pyro_profile *profile, const struct query *query)
{
    AUTO(arena_deinit) struct arena scratch = {0};
    struct profile_type type;
    TRY(profile_type_parse(query->profile_type, &scratch, &type));
    profile_add_type(profile, type.sample_type, type.sample_unit);
    profile->default_type = profile_add_string(profile, type.sample_type);
    profile->period_type.type = profile_add_string(profile, type.period_type);
    profile->period_type.unit = profile_add_string(profile, type.period_unit);
    profile->period = nominal_period(&type);
    if (__builtin_mul_overflow(query->end_ms, NS_PER_MS, &profile->time_ns))
        profile->time_ns = 0;
    return profile_error(profile);
}

struct pyro_error *query_shaped_profile(struct store *store, const struct query *query,
                                        const struct profile_shape *shape,
                                        struct pyro_profile **out)
{
    TRY(query_check(query, true));
    TRY(query_check_max_nodes(shape->max_nodes));
    AUTO(builder_deinit) struct profile_builder builder = {NULL, shape, {&query->limits}};
    TRY(profile_create(&builder.profile));
    TRY(describe(builder.profile, query));
    AUTO(merge_plan_deinit) struct merge_plan plan = {0};
    TRY(merge_plan_make(&plan, store, query, &builder.meter,
                        shape->links_source ? source_link_labels() : (struct string_list){0}));
    TRY(merge_run(&plan, &(struct merge){add_to_profile, &builder, .wants_lines = true}));
    struct rounding rounding = plan.rounding;
    vec_each (value, &builder.profile->values)
        *value = round_next(&rounding, *value);
    if (shape->max_nodes || shape->ignores_leaf_line || rounding.scale > 1)
        TRY(trim_profile(builder.profile, (size_t)shape->max_nodes, &builder.meter));
    *out = TAKE(builder.profile);
    return NULL;
}

struct pyro_error *query_profile_of_tree(const struct query *query, const struct call_tree *tree,
                                         struct pyro_profile **out)
{
    size_t frames = 0;
    vec_each (node, &tree->nodes)
        frames += node->self ? node->depth : 0;
    TRY(query_check_answer_size(query, 2 * frames * sizeof(uint32_t)));
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(profile_create(&profile));
    TRY(describe(profile, query));
    TRY(call_tree_to_samples(tree, profile));
    *out = TAKE(profile);
    return NULL;
}

struct pyro_error *query_profile(struct store *store, const struct query *query,
                                 struct pyro_profile **out)
{
    return query_shaped_profile(store, query, &(struct profile_shape){0}, out);
}
