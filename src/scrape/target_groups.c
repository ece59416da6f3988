#include "scrape/target_groups.h"

#include <jansson.h>
#include <string.h>

#include "discover/config_reader.h"
#include "format/text.h"

#define GROUP_DEPTH 3 // a list of groups, a group, its labels

static struct pyro_error *read_labels(const struct yaml_node *map, struct arena *arena,
                                      struct label_set *out)
{
    for (size_t i = 0; map && i < map->len; i++) {
        const char *name = map->keys[i]->text;
        if (!label_name_is_valid(name))
            return yaml_fault(map->keys[i],
                              "\"%.100s\" is not a label's name; use letters, digits, _ and .",
                              name);
        TRY(yaml_expect(map->items[i], YAML_TEXT, name));
        label_set_put(out, arena_strdup(arena, name), arena_strdup(arena, map->items[i]->text));
    }
    return label_set_error(out);
}

struct pyro_error *target_group_read(const struct yaml_node *group, struct target_list *out)
{
    const struct config_reader reader = {.arena = &out->arena};
    const char *application = NULL, *spy = NULL;
    const struct yaml_node *labels = NULL;
    struct text_list addresses = {0};
    const struct field fields[] = {{"targets", FIELD_TEXTS, &addresses},
                                   {"labels", FIELD_MAP, &labels},
                                   {"application", FIELD_NAME, &application},
                                   {"spy-name", FIELD_NAME, &spy},
                                   {0}};
    TRY(read_exactly(&reader, group, "a group of targets", fields));
    AUTO(label_set_deinit) struct label_set common = {0};
    TRY(read_labels(labels, &out->arena, &common));
    if (application)
        label_set_put(&common, LABEL_NAME, application);
    if (spy)
        label_set_put(&common, LABEL_SPY, spy);
    for (size_t i = 0; i < addresses.len; i++) {
        struct label_set *target = target_list_add(out, &common);
        label_set_put(target, LABEL_ADDRESS, addresses.items[i]);
        if (target == &out->overflow || target->is_overfull || target->is_out_of_memory)
            return target_list_error(out);
    }
    return NULL;
}

static struct pyro_error *scalar_of_json(json_t *json, struct arena *arena, struct yaml_node *node)
{
    if (json_is_real(json)) // whether it was 1.1 or 1.10 is lost
        return error_new(PYRO_ERROR_INVALID, "put the number %g in quotes", json_real_value(json));
    node->kind = json_is_null(json) ? YAML_NULL : YAML_TEXT;
    if (json_is_integer(json))
        node->text = arena_printf(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(json));
    else if (json_is_boolean(json))
        node->text = json_is_true(json) ? "true" : "false";
    else
        node->text = json_string_value(json) ?: "";
    return node->text ? NULL : error_no_memory();
}

// libyaml cannot read all JSON: it refuses the pairs of \u escapes that stand for one character.
// NOLINTNEXTLINE(misc-no-recursion): GROUP_DEPTH bounds it
static struct pyro_error *tree_of_json(json_t *json, size_t depth, struct arena *arena,
                                       struct yaml_node *node)
{
    if (!json_is_array(json) && !json_is_object(json))
        return scalar_of_json(json, arena, node);
    size_t len = depth < GROUP_DEPTH ? json_array_size(json) + json_object_size(json) : 0;
    struct yaml_node *nodes = arena_array(arena, struct yaml_node, 2 * len + 1);
    const struct yaml_node **links = arena_array(arena, const struct yaml_node *, 2 * len + 1);
    if (!nodes || !links)
        return error_no_memory();
    *node = (struct yaml_node){json_is_array(json) ? YAML_LIST : YAML_MAP, .text = "", .len = len,
                               .items = links, .keys = links + len};
    void *member = json_object_iter(json);
    for (size_t i = 0; i < len; i++, member = json_object_iter_next(json, member)) {
        json_t *value = member ? json_object_iter_value(member) : json_array_get(json, i);
        TRY(tree_of_json(value, depth + 1, arena, &nodes[i]));
        nodes[len + i] = (struct yaml_node){YAML_TEXT, .text = json_object_iter_key(member)};
        node->items[i] = &nodes[i];
        node->keys[i] = &nodes[len + i];
    }
    return NULL;
}

static struct pyro_error *read_groups(const struct yaml_node *root, struct target_list *out)
{
    TRY(yaml_expect(root, YAML_LIST, "the groups of targets"));
    for (size_t i = 0; i < root->len; i++) {
        struct pyro_error *error = target_group_read(root->items[i], out);
        TRY(root->line ? error : error_wrap(error, "group %zu", i + 1));
    }
    return NULL;
}

static struct pyro_error *parse_json(struct text text, struct arena *scratch,
                                     struct target_list *out)
{
    json_error_t fault;
    json_auto_t *json = json_loadb(text.data, text.len, JSON_REJECT_DUPLICATES, &fault);
    if (!json)
        return error_new(PYRO_ERROR_CORRUPT, "line %d: %s", fault.line, fault.text);
    struct yaml_node root = {0};
    TRY(tree_of_json(json, 0, scratch, &root));
    return read_groups(&root, out);
}

struct pyro_error *target_groups_parse(const void *data, size_t len, bool is_json,
                                       struct target_list *out)
{
    AUTO(buf_deinit) struct buf converted = {0};
    struct text text;
    TRY(text_decode(data, len, &converted, &text));
    // This is what a file looks like while it is being written again.
    if (!text_trim(text).len)
        return error_new(PYRO_ERROR_CORRUPT, "it is empty; write [] for no targets");
    AUTO(arena_deinit) struct arena scratch = {0};
    if (is_json)
        return parse_json(text, &scratch, out);
    const struct yaml_node *root;
    TRY(yaml_read(data, len, &scratch, &root));
    return read_groups(root, out);
}
