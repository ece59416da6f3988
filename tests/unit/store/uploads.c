#include "uploads.h"

#include <string.h>

#include "support/test.h"

const char *series_text(struct test_store *t, const char *const *names, size_t count)
{
    struct query query = query_of(t, "{}");
    query.profile_type = NULL;
    struct series_list list;
    assert_ok(query_series(t->store, &query, names, count, &t->arena, &list));
    const char *text = "";
    for (size_t i = 0; i < list.len; i++)
        text = arena_printf(&t->arena, "%s%s\n", text, labels_text(t, list.items[i]));
    return text;
}

void add_sample(struct test_store *t, struct pyro_profile *profile, const char *frame,
                const char *labels, const int64_t *values)
{
    struct series_labels given = labels_of(t, labels);
    struct label *items = arena_array(&t->arena, struct label, given.len);
    for (size_t i = 0; i < given.len; i++) {
        const char *value = given.items[i].value;
        items[i] = (struct label){.number = value ? 0 : 512,
                                  .key = profile_add_string(profile, given.items[i].name),
                                  .text = value ? profile_add_string(profile, value) : 0};
    }
    uint32_t location = profile_add_named_location(profile, frame, strlen(frame));
    profile_add_sample(profile, profile_add_stack(profile, &location, 1),
                       profile_add_labels(profile, items, given.len), values);
}

const char *repeated(struct test_store *t, const char *text, size_t count)
{
    AUTO(buf_deinit) struct buf all = {0};
    while (count--)
        buf_puts(&all, text);
    return arena_strdup(&t->arena, buf_str(&all));
}
