#include "format/yaml.h"

#include <string.h>

#include "base/utf8.h"

// The bounds on aliases are what keeps this walk short and shallow.
static void check(const struct yaml_node *node, size_t depth) // NOLINT(misc-no-recursion)
{
    if (depth > 64 || !node->line || !utf8_valid(node->text, strlen(node->text)))
        abort();
    for (size_t i = 0; i < node->len; i++) {
        if (node->kind == YAML_MAP && i < 8 &&
            yaml_get(node, node->keys[i]->text) != node->items[i])
            abort();
        check(node->items[i], depth + 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO(arena_deinit) struct arena arena = {0};
    const struct yaml_node *root;
    AUTO(error_release) struct pyro_error *error = yaml_read(data, len, &arena, &root);
    if (!error)
        check(root, 0);
    return 0;
}
