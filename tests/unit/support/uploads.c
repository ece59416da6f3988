#include "support/uploads.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "support/test.h"

enum {
    MOST_FRAMES = 32,
    MOST_LABELS = 8
};

static void add_line(struct test_store *t, struct pyro_profile *profile, char *line)
{
    char *frames = strsep(&line, " ");
    int64_t value = strtoll(strsep(&line, " "), NULL, 10);
    uint32_t stack[MOST_FRAMES], *leaf = stack + MOST_FRAMES;
    for (char *name; (name = strsep(&frames, ";"));)
        *--leaf = profile_add_named_location(profile, name, strlen(name));
    struct series_labels texts = labels_of(t, line ?: "");
    struct label labels[MOST_LABELS];
    for (size_t i = 0; i < texts.len; i++)
        labels[i] = (struct label){.key = profile_add_string(profile, texts.items[i].name),
                                   .text = profile_add_string(profile, texts.items[i].value)};
    profile_add_sample(profile,
                       profile_add_stack(profile, leaf, (size_t)(stack + MOST_FRAMES - leaf)),
                       profile_add_labels(profile, labels, texts.len), &value);
}

void put_upload(struct test_store *t, struct test_upload upload)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    assert_ok(profile_create(&profile));
    profile_add_type(profile, upload.is_in_use ? "inuse_space" : "samples",
                     upload.is_in_use ? "bytes" : "count");
    profile->duration_ns = upload.duration_ms * NS_PER_MS;
    char *rest = arena_strdup(&t->arena, upload.samples);
    for (char *line; (line = strsep(&rest, "\n")) && *line;)
        add_line(t, profile, line);
    const char *labels = arena_printf(&t->arena, "__name__=%s,%s",
                                      upload.is_in_use ? "memory" : "cpu", upload.labels);
    struct store_upload stored = {labels_of(t, labels), profile, upload.time_ms * NS_PER_MS};
    assert_ok(store_write(t->store, TEST_TENANT, &stored, 1));
}

const char *tree_text(struct test_store *t, const struct query *query)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    assert_ok(query_call_tree(t->store, query, &tree));
    const char **paths = arena_array(&t->arena, const char *, tree.nodes.len);
    AUTO(buf_deinit) struct buf text = {0};
    for (size_t i = 1; i < tree.nodes.len; i++) {
        const struct call_node *node = &tree.nodes.items[i];
        const char *name = call_tree_name(&tree, node->name);
        paths[i] =
            node->parent ? arena_printf(&t->arena, "%s;%s", paths[node->parent], name) : name;
        if (node->self)
            buf_printf(&text, "%s %" PRId64 "\n", paths[i], node->self);
    }
    return arena_strdup(&t->arena, buf_str(&text));
}
