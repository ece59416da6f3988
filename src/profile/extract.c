#include "profile/extract.h"

#include <string.h>

struct pyro_error *extract_init(struct extract *extract, struct pyro_profile *from)
{
    return rewrite_init(&extract->rewrite, from);
}

void extract_deinit(struct extract *extract)
{
    rewrite_deinit(&extract->rewrite);
    map_deinit(&extract->locations);
    vec_deinit(&extract->stack);
}

void extract_sample(struct extract *extract, uint32_t index, uint32_t labels)
{
    struct pyro_profile *from = extract->rewrite.from, *to = extract->rewrite.to;
    size_t depth;
    const uint32_t *stack = profile_stack(from, profile_sample(from, index)->stack, &depth);
    to->failed |= !vec_resize(&extract->stack, depth);
    for (size_t i = 0; i < depth && !to->failed; i++) {
        struct map_entry *copy = map_put(&extract->locations, stack[i]);
        if (copy && !copy->number)
            copy->number = rewrite_location(&extract->rewrite, stack[i]);
        to->failed |= !copy;
        extract->stack.items[i] = copy ? (uint32_t)copy->number : 0;
    }
    if (!to->failed)
        profile_add_sample(to, profile_add_stack(to, extract->stack.items, depth), labels,
                           profile_values(from, index));
}

struct member {
    uint32_t value, labels, index;
};

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return COMPARE(a->value, b->value) ?: COMPARE(a->labels, b->labels) ?: COMPARE(a->index, b->index);
}

static uint32_t value_in(const struct pyro_profile *profile, uint32_t id, uint32_t key)
{
    size_t count;
    const struct label *labels = profile_labels(profile, id, &count);
    for (size_t i = 0; i < count; i++)
        if (labels[i].key == key)
            return labels[i].text;
    return 0;
}

static uint32_t copy_labels_but(struct rewrite *rewrite, uint32_t id, uint32_t key)
{
    size_t count;
    const struct label *labels = profile_labels(rewrite->from, id, &count);
    AUTO(vec_deinit) VEC(struct label) copies = {0};
    for (size_t i = 0; i < count; i++)
        if (labels[i].key != key)
            rewrite->to->failed |= !vec_push(&copies, rewrite_label(rewrite, labels[i]));
    return profile_add_labels(rewrite->to, copies.items, copies.len);
}

struct pyro_error *profile_split(struct pyro_profile *profile, const char *key,
                                 struct pyro_error *(*visit)(void *context, const char *value,
                                                             struct pyro_profile *part),
                                 void *context)
{
    uint32_t key_id = intern_find(&profile->strings, key, strlen(key));
    AUTO(vec_deinit) VEC(struct member) members = {0};
    for (uint32_t index = 0; index < profile_sample_count(profile); index++) {
        uint32_t labels = profile_sample(profile, index)->labels;
        if (!vec_push(&members, (struct member){value_in(profile, labels, key_id), labels, index}))
            return error_no_memory();
    }
    vec_sort(&members, compare_members);
    for (size_t at = 0; at < members.len;) {
        AUTO(extract_deinit) struct extract part = {0};
        TRY(extract_init(&part, profile));
        uint32_t value = members.items[at].value, copied = INTERN_NONE, labels = 0;
        for (; at < members.len && members.items[at].value == value; at++) {
            if (members.items[at].labels != copied) {
                copied = members.items[at].labels;
                labels = copy_labels_but(&part.rewrite, copied, key_id);
            }
            extract_sample(&part, members.items[at].index, labels);
        }
        TRY(profile_error(part.rewrite.to));
        TRY(visit(context, profile_string(profile, value), part.rewrite.to));
    }
    return NULL;
}
