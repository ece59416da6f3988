#include "api/threads_as_tags.h"

#include <inttypes.h>
#include <stdio.h>

#include "api/profiler_opts.h"
#include "profile/profile.h"

struct tagger {
    uint32_t flags;
    VEC(struct pyro_tag) tags;
    char id[24];
    bool failed;
};

static bool tag_sample(void *context, struct pyro_sample *sample)
{
    struct tagger *tagger = context;
    if (!(tagger->flags & PYRO_PROFILER_TAG_THREAD_NAME))
        sample->thread_name = NULL;
    tagger->tags.len = 0;
    for (size_t i = 0; i < sample->tag_count; i++)
        tagger->failed |= !vec_push(&tagger->tags, sample->tags[i]);
    snprintf(tagger->id, sizeof tagger->id, "%" PRIu64, sample->thread_id);
    if ((tagger->flags & PYRO_PROFILER_TAG_THREAD_ID) && sample->thread_id)
        tagger->failed |= !vec_push(&tagger->tags, (struct pyro_tag){LABEL_THREAD_ID, tagger->id});
    sample->thread_id = 0;
    sample->tags = tagger->tags.items;
    sample->tag_count = tagger->tags.len;
    return true;
}

struct pyro_error *threads_as_tags(struct pyro_profile *profile, uint32_t flags)
{
    if (!(flags & THREAD_TAG_FLAGS))
        return NULL;
    struct tagger tagger = {flags};
    struct pyro_error *error = pyro_profile_edit(profile, tag_sample, &tagger);
    vec_deinit(&tagger.tags);
    return error ?: tagger.failed ? error_no_memory() : NULL;
}
