#include "api/profile_view.h"

#include <string.h>

static bool show_location(struct sample_view *view, const struct pyro_profile *profile, uint32_t id)
{
    const struct location *location = profile_location(profile, id);
    const struct mapping *mapping = profile_mapping(profile, location->mapping);
    for (size_t i = 0; i < MAX(location->line_count, 1); i++) {
        struct line line = location->line_count ? location->lines[i] : (struct line){0};
        const struct function *function = profile_function(profile, line.function);
        struct pyro_frame frame = {.name = profile_string(profile, function->name),
                                   .system_name = profile_string(profile, function->system_name),
                                   .file = profile_string(profile, function->file),
                                   .module = profile_string(profile, mapping->file),
                                   .build_id = profile_string(profile, mapping->build_id),
                                   .address = location->address,
                                   .line = line.line,
                                   .is_inlined = i + 1 < location->line_count};
        if (!vec_push(&view->frames, frame))
            return false;
    }
    return true;
}

static bool show_label(struct sample_view *view, const struct pyro_profile *profile,
                       const struct label *label)
{
    struct pyro_tag tag = {profile_string(profile, label->key),
                           profile_string(profile, label->text)};
    if (label->text && !strcmp(tag.name, LABEL_THREAD_NAME))
        view->sample.thread_name = tag.value;
    else if (!label->text && !strcmp(tag.name, LABEL_THREAD_ID))
        view->sample.thread_id = (uint64_t)label->number;
    else
        return label->text ? vec_push(&view->tags, tag) : vec_push(&view->other_labels, *label);
    return true;
}

struct pyro_error *sample_view_show(struct sample_view *view, const struct pyro_profile *profile,
                                    uint32_t index)
{
    const struct sample *sample = profile_sample(profile, index);
    size_t depth, label_count;
    const uint32_t *stack = profile_stack(profile, sample->stack, &depth);
    const struct label *labels = profile_labels(profile, sample->labels, &label_count);

    view->sample = (struct pyro_sample){.size = sizeof view->sample, .thread_name = ""};
    view->frames.len = view->tags.len = view->values.len = view->other_labels.len = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < depth; i++)
        ok = show_location(view, profile, stack[i]);
    for (size_t i = 0; ok && i < label_count; i++)
        ok = show_label(view, profile, &labels[i]);
    for (size_t i = 0; ok && i < profile->types.len; i++)
        ok = vec_push(&view->values, profile_values(profile, index)[i]);

    view->sample.frames = view->frames.items;
    view->sample.frame_count = view->frames.len;
    view->sample.tags = view->tags.items;
    view->sample.tag_count = view->tags.len;
    view->sample.values = view->values.items;
    return ok ? NULL : error_no_memory();
}

void sample_view_deinit(struct sample_view *view)
{
    vec_deinit(&view->other_labels);
    vec_deinit(&view->frames);
    vec_deinit(&view->tags);
    vec_deinit(&view->values);
}
