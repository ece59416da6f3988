// The items of `relabel-configs`.
#include <errno.h>
#include <string.h>

#include "discover/config_reader.h"

static const char *const action_names[] = {[RELABEL_REPLACE] = "replace",
                                           [RELABEL_KEEP] = "keep",
                                           [RELABEL_DROP] = "drop",
                                           [RELABEL_KEEP_EQUAL] = "keepequal",
                                           [RELABEL_DROP_EQUAL] = "dropequal",
                                           [RELABEL_HASH_MOD] = "hashmod",
                                           [RELABEL_LOWERCASE] = "lowercase",
                                           [RELABEL_UPPERCASE] = "uppercase",
                                           [RELABEL_LABEL_MAP] = "labelmap",
                                           [RELABEL_LABEL_DROP] = "labeldrop",
                                           [RELABEL_LABEL_KEEP] = "labelkeep"};

static struct pyro_error *find_action(const struct yaml_node *map, const char *name,
                                      enum relabel_action *out)
{
    for (size_t i = 0; i < ARRAY_LEN(action_names); i++) {
        if (!strcasecmp(name, action_names[i])) {
            *out = (enum relabel_action)i;
            return NULL;
        }
    }
    return yaml_fault(place_of_key(map, "action"),
                      "there is no action \"%.100s\"; use replace, keep, drop, keepequal, "
                      "dropequal, hashmod, lowercase, uppercase, labelmap, labeldrop or labelkeep",
                      name);
}

static struct pyro_error *check_labels(const struct yaml_node *map, const struct relabel_rule *rule)
{
    const char *action = action_names[rule->action];
    for (size_t i = 0; i < rule->sources.len; i++)
        if (!label_name_is_valid(rule->sources.items[i]))
            return yaml_fault(place_of_key(map, "source-labels"),
                              "\"%.100s\" is not a label's name", rule->sources.items[i]);
    if (rule->action == RELABEL_LABEL_DROP || rule->action == RELABEL_LABEL_KEEP) {
        if (rule->sources.len || rule->target)
            return yaml_fault(map, "%s matches the names of labels, and takes only regex", action);
        return NULL;
    }
    if (rule->action == RELABEL_KEEP || rule->action == RELABEL_DROP ||
        rule->action == RELABEL_LABEL_MAP)
        return NULL;
    if (!rule->target)
        return yaml_fault(map, "%s needs a target-label", action);
    bool is_template = rule->action == RELABEL_REPLACE && strchr(rule->target, '$');
    if (!is_template && !label_name_is_valid(rule->target))
        return yaml_fault(place_of_key(map, "target-label"), "\"%.100s\" is not a label's name",
                          rule->target);
    return NULL;
}

static struct pyro_error *read_modulus(const struct yaml_node *map, const char *text, uint64_t *out)
{
    errno = 0;
    *out = strtoull(text, NULL, 10);
    if (errno || !*out || text[strspn(text, "0123456789")])
        return yaml_fault(place_of_key(map, "modulus"), "hashmod needs a whole modulus above 0");
    return NULL;
}

static struct pyro_error *read_rule(const struct config_reader *reader, const struct yaml_node *map,
                                    relabel_rules *rules)
{
    struct relabel_rule rule = {.line = map->line, .separator = ";", .replacement = "$1"};
    const char *action = "replace", *pattern = "(.*)", *modulus = "";
    const struct field fields[] = {{"source-labels", FIELD_TEXTS, &rule.sources},
                                   {"separator", FIELD_TEXT, &rule.separator},
                                   {"regex", FIELD_TEXT, &pattern},
                                   {"modulus", FIELD_TEXT, &modulus},
                                   {"target-label", FIELD_NAME, &rule.target},
                                   {"replacement", FIELD_TEXT, &rule.replacement},
                                   {"action", FIELD_NAME, &action},
                                   {0}};
    TRY(read_exactly(reader, map, "a relabelling rule", fields));
    TRY(find_action(map, action, &rule.action));
    TRY(check_labels(map, &rule));
    TRY(rule.action == RELABEL_HASH_MOD ? read_modulus(map, modulus, &rule.modulus) : NULL);
    if (!vec_reserve(rules, 1))
        return error_no_memory();
    TRY(error_wrap(regex_create(pattern, &rule.regex), "line %zu: regex",
                   place_of_key(map, "regex")->line));
    rules->items[rules->len++] = rule;
    return NULL;
}

struct pyro_error *read_relabel_rules(const struct config_reader *reader,
                                      const struct yaml_node *list, relabel_rules *rules)
{
    yaml_each (item, list)
        TRY(read_rule(reader, *item, rules));
    return NULL;
}
