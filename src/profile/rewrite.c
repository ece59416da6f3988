#include "profile/rewrite.h"

uint32_t rewrite_string(struct rewrite *rewrite, uint32_t id)
{
    const struct pyro_profile *from = rewrite->from;
    return profile_add_text(rewrite->to, profile_string(from, id), intern_len(&from->strings, id));
}

static struct value_type rewrite_type(struct rewrite *rewrite, struct value_type type)
{
    type.type = rewrite_string(rewrite, type.type);
    type.unit = rewrite_string(rewrite, type.unit);
    return type;
}

struct pyro_error *rewrite_init(struct rewrite *rewrite, struct pyro_profile *from)
{
    TRY(profile_error(from));
    TRY(profile_create(&rewrite->to));
    rewrite->from = from;
    struct pyro_profile *to = rewrite->to;
    vec_each (type, &from->types)
        if (!vec_push(&to->types, rewrite_type(rewrite, *type)))
            return error_no_memory();
    vec_each (comment, &from->comments)
        if (!vec_push(&to->comments, rewrite_string(rewrite, *comment)))
            return error_no_memory();
    to->default_type = rewrite_string(rewrite, from->default_type);
    to->period_type = rewrite_type(rewrite, from->period_type);
    to->period = from->period;
    to->time_ns = from->time_ns;
    to->duration_ns = from->duration_ns;
    return profile_error(to);
}

void rewrite_deinit(struct rewrite *rewrite)
{
    profile_destroy(rewrite->to);
}

struct pyro_error *rewrite_commit(struct rewrite *rewrite)
{
    TRY(profile_error(rewrite->to));
    rewrite->to->public_types = TAKE(rewrite->from->public_types);
    struct pyro_profile former = *rewrite->from;
    *rewrite->from = *rewrite->to;
    *rewrite->to = former;
    return NULL;
}

static uint32_t rewrite_mapping(struct rewrite *rewrite, uint32_t id)
{
    struct mapping mapping = *profile_mapping(rewrite->from, id);
    mapping.file = rewrite_string(rewrite, mapping.file);
    mapping.build_id = rewrite_string(rewrite, mapping.build_id);
    return profile_add_mapping(rewrite->to, mapping);
}

static uint32_t rewrite_function(struct rewrite *rewrite, uint32_t id)
{
    struct function function = *profile_function(rewrite->from, id);
    function.name = rewrite_string(rewrite, function.name);
    function.system_name = rewrite_string(rewrite, function.system_name);
    function.file = rewrite_string(rewrite, function.file);
    return profile_add_function(rewrite->to, function);
}

uint32_t rewrite_location(struct rewrite *rewrite, uint32_t id)
{
    const struct location *location = profile_location(rewrite->from, id);
    AUTO(vec_deinit) VEC(struct line) lines = {0};
    for (const struct line *line = location->lines; line < location->lines + location->line_count;
         line++) {
        struct line copy = {rewrite_function(rewrite, line->function), line->line};
        rewrite->to->failed |= !vec_push(&lines, copy);
    }
    return profile_add_location(rewrite->to, rewrite_mapping(rewrite, location->mapping),
                                location->address, lines.items, lines.len);
}

struct label rewrite_label(struct rewrite *rewrite, struct label label)
{
    label.key = rewrite_string(rewrite, label.key);
    label.text = rewrite_string(rewrite, label.text);
    label.unit = rewrite_string(rewrite, label.unit);
    return label;
}

struct pyro_error *rewrite_samples(struct rewrite *rewrite, const uint32_t *locations)
{
    const struct pyro_profile *from = rewrite->from;
    struct pyro_profile *to = rewrite->to;
    AUTO(vec_deinit) VEC(uint32_t) stack = {0};
    AUTO(vec_deinit) VEC(struct label) labels = {0};
    for (uint32_t index = 0; index < profile_sample_count(from); index++) {
        const struct sample *sample = profile_sample(from, index);
        size_t depth, label_count;
        const uint32_t *old_stack = profile_stack(from, sample->stack, &depth);
        const struct label *old_labels = profile_labels(from, sample->labels, &label_count);
        if (!vec_resize(&stack, depth) || !vec_resize(&labels, label_count))
            return error_no_memory();
        for (size_t i = 0; i < depth; i++)
            stack.items[i] = locations[old_stack[i]];
        for (size_t i = 0; i < label_count; i++)
            labels.items[i] = rewrite_label(rewrite, old_labels[i]);
        profile_add_sample(to, profile_add_stack(to, stack.items, depth),
                           profile_add_labels(to, labels.items, label_count),
                           profile_values(from, index));
    }
    return profile_error(to);
}

struct pyro_error *rewrite_copy_samples(struct pyro_profile *to, const struct pyro_profile *from)
{
    struct rewrite copy = {(struct pyro_profile *)from, to}; // it is never committed
    uint32_t count = intern_count(&from->locations);
    AUTO_FREE uint32_t *locations = calloc(count, sizeof *locations);
    if (!locations)
        return error_no_memory();
    for (uint32_t id = 1; id < count; id++)
        locations[id] = rewrite_location(&copy, id);
    return rewrite_samples(&copy, locations);
}
