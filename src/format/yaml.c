#include "format/yaml.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const struct yaml_node *yaml_get(const struct yaml_node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == YAML_MAP && i < map->len; i++)
        if (!strcmp(map->keys[i]->text, key))
            return map->items[i];
    return NULL;
}

struct pyro_error *yaml_fault(const struct yaml_node *node, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!node->line)
        return error_new(PYRO_ERROR_INVALID, "%s", message);
    return error_new(PYRO_ERROR_INVALID, "line %zu: %s", node->line, message);
}

struct pyro_error *yaml_expect(const struct yaml_node *node, enum yaml_kind kind, const char *name)
{
    static const char *const kinds[] = {[YAML_NULL] = "empty",
                                        [YAML_TEXT] = "a single value",
                                        [YAML_LIST] = "a list",
                                        [YAML_MAP] = "a map of keys and values"};
    if (node->kind == kind || node->kind == YAML_NULL)
        return NULL;
    return yaml_fault(node, "%s must be %s, not %s", name, kinds[kind], kinds[node->kind]);
}

struct pyro_error *yaml_bool(const struct yaml_node *node, const char *name, bool *out)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    if (node->kind == YAML_NULL)
        return NULL;
    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        if (!strcasecmp(node->text, words[i])) {
            *out = i % 2;
            return NULL;
        }
    }
    return yaml_fault(node, "%s must be true or false", name);
}
