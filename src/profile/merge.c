#include "profile/merge.h"

#include <string.h>

// Each array gives the id in `to` for an id in `from`. A table refers only to those before it.
struct copier {
    struct pyro_profile *to;
    const struct pyro_profile *from;
    struct arena scratch;
    uint32_t *strings, *mappings, *functions, *locations, *stacks, *label_sets;
    VEC(struct line) lines;
    VEC(uint32_t) frames;
    VEC(struct label) labels;
};

static void copier_deinit(struct copier *copier)
{
    arena_deinit(&copier->scratch);
    vec_deinit(&copier->lines);
    vec_deinit(&copier->frames);
    vec_deinit(&copier->labels);
}

static uint32_t out_of_memory(struct copier *copier)
{
    copier->to->failed = true;
    return 0;
}

static uint32_t copy_string(struct copier *copier, uint32_t id)
{
    return profile_add_text(copier->to, profile_string(copier->from, id),
                            intern_len(&copier->from->strings, id));
}

static uint32_t copy_mapping(struct copier *copier, uint32_t id)
{
    struct mapping mapping = *profile_mapping(copier->from, id);
    mapping.file = copier->strings[mapping.file];
    mapping.build_id = copier->strings[mapping.build_id];
    return profile_add_mapping(copier->to, mapping);
}

static uint32_t copy_function(struct copier *copier, uint32_t id)
{
    struct function function = *profile_function(copier->from, id);
    function.name = copier->strings[function.name];
    function.system_name = copier->strings[function.system_name];
    function.file = copier->strings[function.file];
    return profile_add_function(copier->to, function);
}

static uint32_t copy_location(struct copier *copier, uint32_t id)
{
    const struct location *location = profile_location(copier->from, id);
    if (!vec_resize(&copier->lines, location->line_count))
        return out_of_memory(copier);
    for (size_t i = 0; i < location->line_count; i++)
        copier->lines.items[i] =
            (struct line){copier->functions[location->lines[i].function], location->lines[i].line};
    return profile_add_location(copier->to, copier->mappings[location->mapping], location->address,
                                copier->lines.items, location->line_count);
}

static uint32_t copy_stack(struct copier *copier, uint32_t id)
{
    size_t depth;
    const uint32_t *stack = profile_stack(copier->from, id, &depth);
    if (!vec_resize(&copier->frames, depth))
        return out_of_memory(copier);
    for (size_t i = 0; i < depth; i++)
        copier->frames.items[i] = copier->locations[stack[i]];
    return profile_add_stack(copier->to, copier->frames.items, depth);
}

static uint32_t copy_labels(struct copier *copier, uint32_t id)
{
    size_t count;
    const struct label *labels = profile_labels(copier->from, id, &count);
    if (!vec_resize(&copier->labels, count))
        return out_of_memory(copier);
    const uint32_t *strings = copier->strings;
    for (size_t i = 0; i < count; i++)
        copier->labels.items[i] = (struct label){labels[i].number, strings[labels[i].key],
                                                 strings[labels[i].text], strings[labels[i].unit]};
    return profile_add_labels(copier->to, copier->labels.items, count);
}

static struct pyro_error *copy_table(struct copier *copier, const struct intern *table,
                                     uint32_t (*copy)(struct copier *, uint32_t), uint32_t **ids)
{
    if (!(*ids = arena_array(&copier->scratch, uint32_t, intern_count(table))))
        return error_no_memory();
    for (uint32_t id = 1; id < intern_count(table); id++)
        (*ids)[id] = copy(copier, id);
    return profile_error(copier->to);
}

static struct pyro_error *add_samples(struct pyro_profile *to, const struct pyro_profile *from,
                                      bool negated)
{
    AUTO(copier_deinit) struct copier copier = {to, from};
    TRY(copy_table(&copier, &from->strings, copy_string, &copier.strings));
    TRY(copy_table(&copier, &from->mappings, copy_mapping, &copier.mappings));
    TRY(copy_table(&copier, &from->functions, copy_function, &copier.functions));
    TRY(copy_table(&copier, &from->locations, copy_location, &copier.locations));
    TRY(copy_table(&copier, &from->stacks, copy_stack, &copier.stacks));
    TRY(copy_table(&copier, &from->label_sets, copy_labels, &copier.label_sets));
    int64_t *values = arena_array(&copier.scratch, int64_t, from->types.len);
    if (!values)
        return error_no_memory();
    for (uint32_t i = 0; i < profile_sample_count(from); i++) {
        const struct sample *sample = profile_sample(from, i);
        for (size_t column = 0; column < from->types.len; column++) {
            int64_t value = profile_values(from, i)[column];
            values[column] = negated ? -MAX(value, -INT64_MAX) : value;
        }
        profile_add_sample(to, copier.stacks[sample->stack], copier.label_sets[sample->labels],
                           values);
    }
    return profile_error(to);
}

static struct pyro_error *check_types(const struct pyro_profile *a, const struct pyro_profile *b)
{
    bool same = a->types.len == b->types.len;
    for (size_t i = 0; same && i < a->types.len; i++) {
        struct value_type left = a->types.items[i], right = b->types.items[i];
        same = !strcmp(profile_string(a, left.type), profile_string(b, right.type)) &&
               !strcmp(profile_string(a, left.unit), profile_string(b, right.unit));
    }
    return same ? NULL : error_new(PYRO_ERROR_INVALID, "the profiles have different sample types");
}

static struct pyro_error *adopt_types(struct pyro_profile *to, const struct pyro_profile *from)
{
    vec_each (type, &from->types)
        profile_add_type(to, profile_string(from, type->type), profile_string(from, type->unit));
    to->default_type = profile_add_string(to, profile_string(from, from->default_type));
    to->period_type.type = profile_add_string(to, profile_string(from, from->period_type.type));
    to->period_type.unit = profile_add_string(to, profile_string(from, from->period_type.unit));
    to->period = from->period;
    return profile_error(to);
}

static void clear_in_use(struct pyro_profile *profile)
{
    for (size_t column = 0; column < profile->types.len; column++) {
        if (strncmp(profile_string(profile, profile->types.items[column].type), "inuse_", 6) != 0)
            continue;
        for (uint32_t i = 0; i < profile_sample_count(profile); i++)
            profile_values(profile, i)[column] = 0;
    }
}

struct pyro_error *profile_merge(struct pyro_profile *total, const struct pyro_profile *later)
{
    TRY(total->types.len ? check_types(total, later) : adopt_types(total, later));
    if (!total->time_ns)
        total->time_ns = later->time_ns;
    total->duration_ns = add_saturating(total->duration_ns, later->duration_ns);
    clear_in_use(total);
    return add_samples(total, later, false);
}

struct pyro_error *profile_subtract(struct pyro_profile *profile,
                                    const struct pyro_profile *earlier)
{
    TRY(check_types(profile, earlier));
    return add_samples(profile, earlier, true);
}
