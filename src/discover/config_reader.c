#include "discover/config_reader.h"

#include <string.h>

#include "base/clock.h"

static bool is_key(const char *given, const char *key)
{
    for (; *given && (*given == '_' ? '-' : *given) == *key; given++)
        key++;
    return !*given && !*key;
}

const struct yaml_node *place_of_key(const struct yaml_node *map, const char *key)
{
    for (size_t i = 0; map->kind == YAML_MAP && i < map->len; i++)
        if (is_key(map->keys[i]->text, key))
            return map->items[i];
    return map;
}

const char *resolve_path(const struct config_reader *reader, const char *path)
{
    if (*path == '/' || !reader->folder || !*reader->folder)
        return arena_strdup(reader->arena, path);
    return arena_printf(reader->arena, "%s/%s", reader->folder, path);
}

struct pyro_error *read_texts(const struct config_reader *reader, const struct yaml_node *node,
                              const char *what, struct text_list *out)
{
    bool is_single = node->kind == YAML_TEXT;
    if (!is_single)
        TRY(yaml_expect(node, YAML_LIST, what));
    size_t len = is_single ? 1 : node->len;
    const char **items = arena_array(reader->arena, const char *, len + 1);
    if (!items)
        return error_no_memory();
    for (size_t i = 0; i < len; i++) {
        const struct yaml_node *item = is_single ? node : node->items[i];
        if (item->kind != YAML_TEXT)
            return yaml_fault(item, "each item of %s must be a single value", what);
        if (!(items[i] = arena_strdup(reader->arena, item->text)))
            return error_no_memory();
    }
    *out = (struct text_list){items, len};
    return NULL;
}

static struct pyro_error *read_interval(const struct yaml_node *node, const char *key, int64_t *ns)
{
    AUTO(error_release) struct pyro_error *error = duration_parse(node->text, ns);
    if (error || *ns < MIN_INTERVAL_NS || *ns > MAX_INTERVAL_NS)
        return yaml_fault(node, "%s must be a duration from 100ms to 24h, such as 10s", key);
    return NULL;
}

static struct pyro_error *read_text(const struct config_reader *reader,
                                    const struct yaml_node *node, const struct field *field)
{
    TRY(yaml_expect(node, YAML_TEXT, field->key));
    if (!*node->text && field->kind != FIELD_TEXT)
        return NULL;
    const char **out = field->out;
    *out = field->kind == FIELD_PATH ? resolve_path(reader, node->text)
                                     : arena_strdup(reader->arena, node->text);
    return *out ? NULL : error_no_memory();
}

static struct pyro_error *read_field(const struct config_reader *reader,
                                     const struct yaml_node *node, const struct field *field)
{
    if (node->kind == YAML_NULL)
        return NULL;
    switch (field->kind) {
    case FIELD_TEXTS:
        return read_texts(reader, node, field->key, field->out);
    case FIELD_BOOL:
        return yaml_bool(node, field->key, field->out);
    case FIELD_INTERVAL:
        return read_interval(node, field->key, field->out);
    case FIELD_LIST:
    case FIELD_MAP:
        *(const struct yaml_node **)field->out = node;
        return yaml_expect(node, field->kind == FIELD_LIST ? YAML_LIST : YAML_MAP, field->key);
    case FIELD_UNSUPPORTED:
        return yaml_fault(node, "%s is not supported; use bearer-token-file, basic-auth or %s",
                          field->key, "tls-config");
    default:
        return read_text(reader, node, field);
    }
}

static const struct field *find_field(const struct field *fields, const char *given)
{
    for (; fields && fields->key; fields++)
        if (is_key(given, fields->key))
            return fields;
    return NULL;
}

// To ignore a misspelling of one of these would send, or show, something to the wrong party.
static bool is_about_security(const char *key)
{
    static const char *const words[] = {"auth", "token", "bearer", "password", "credential",
                                        "tls",  "cert",  "tenant", "proxy",    "sigv4"};
    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (strcasestr(key, words[i]))
            return true;
    return false;
}

static struct pyro_error *read_map(const struct config_reader *reader, const struct yaml_node *map,
                                   const char *what, const struct field *fields,
                                   const struct field *more, bool is_strict)
{
    if (!map)
        return NULL;
    TRY(yaml_expect(map, YAML_MAP, what));
    for (size_t i = 0; i < map->len; i++) {
        const struct yaml_node *key = map->keys[i];
        const struct field *field = find_field(fields, key->text) ?: find_field(more, key->text);
        if (!field && (is_strict || is_about_security(key->text)))
            return yaml_fault(key, "%s has no key \"%.100s\"", what, key->text);
        if (!field)
            log_warn(reader->log, "line %zu: ignoring \"%.100s\", which %s does not support",
                     key->line, key->text, what);
        else if (place_of_key(map, field->key) != map->items[i])
            return yaml_fault(key, "%s is given twice", field->key);
        else
            TRY(read_field(reader, map->items[i], field));
    }
    return NULL;
}

struct pyro_error *read_exactly(const struct config_reader *reader, const struct yaml_node *map,
                                const char *what, const struct field *fields)
{
    return read_map(reader, map, what, fields, NULL, true);
}

struct pyro_error *read_leniently(const struct config_reader *reader, const struct yaml_node *map,
                                  const char *what, const struct field *fields,
                                  const struct field *more)
{
    return read_map(reader, map, what, fields, more, false);
}
