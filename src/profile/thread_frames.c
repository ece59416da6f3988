#include "profile/thread_frames.h"

#include <string.h>

#include "base/buf.h"
#include "profile/rewrite.h"

static const char *thread_name_of(const struct pyro_profile *profile, const struct sample *sample)
{
    size_t count;
    const struct label *labels = profile_labels(profile, sample->labels, &count);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(profile_string(profile, labels[i].key), LABEL_THREAD_NAME))
            return profile_string(profile, labels[i].text);
    return NULL;
}

static struct pyro_error *copy_sample(struct rewrite *rewrite, uint32_t index)
{
    const struct sample *sample = profile_sample(rewrite->from, index);
    size_t depth, label_count;
    const uint32_t *frames = profile_stack(rewrite->from, sample->stack, &depth);
    const struct label *labels = profile_labels(rewrite->from, sample->labels, &label_count);
    AUTO(arena_deinit) struct arena scratch = {0};
    uint32_t *new_frames = arena_array(&scratch, uint32_t, depth + 1);
    struct label *new_labels = arena_array(&scratch, struct label, label_count + 1);
    const char *thread = thread_name_of(rewrite->from, sample);
    const char *name = arena_printf(&scratch, "thread %s", thread ?: "");
    if (!new_frames || !new_labels || !name)
        return error_no_memory();
    for (size_t i = 0; i < depth; i++)
        new_frames[i] = rewrite_location(rewrite, frames[i]);
    for (size_t i = 0; i < label_count; i++)
        new_labels[i] = rewrite_label(rewrite, labels[i]);
    if (thread && depth) {
        new_frames[depth] = new_frames[depth - 1];
        new_frames[depth++ - 1] = profile_add_named_location(rewrite->to, name, strlen(name));
    }
    profile_add_sample(rewrite->to, profile_add_stack(rewrite->to, new_frames, depth),
                       profile_add_labels(rewrite->to, new_labels, label_count),
                       profile_values(rewrite->from, index));
    return NULL;
}

struct pyro_error *profile_show_threads(struct pyro_profile *profile)
{
    AUTO(rewrite_deinit) struct rewrite rewrite = {0};
    TRY(rewrite_init(&rewrite, profile));
    for (uint32_t i = 0; i < profile_sample_count(profile); i++)
        TRY(copy_sample(&rewrite, i));
    return rewrite_commit(&rewrite);
}
