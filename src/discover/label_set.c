#include "discover/label_set.h"

#include <string.h>

enum {
    MAX_LABELS = 2000,         // of a target
    MAX_LIST_LABELS = 4 << 20, // a group's labels are repeated for each of its targets
};

// Returns where the label is, or where it would go.
static size_t place_of(const struct label_set *set, const char *name, bool *is_there)
{
    size_t low = 0, high = set->list.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(set->list.items[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *is_there = low < set->list.len && !strcmp(set->list.items[low].name, name);
    return low;
}

void label_set_put(struct label_set *set, const char *name, const char *value)
{
    if (!name || !value) {
        set->is_out_of_memory = true;
        return;
    }
    bool is_there, has_value = *value;
    size_t at = place_of(set, name, &is_there);
    if (has_value && !is_there && set->list.len == MAX_LABELS)
        set->is_overfull = true;
    else if (is_there != has_value && !vec_splice(&set->list, at, is_there, has_value))
        set->is_out_of_memory = true;
    else if (has_value)
        set->list.items[at] = (struct series_label){name, value};
}

void label_set_put_all(struct label_set *set, const struct label_set *from)
{
    vec_each (label, &from->list)
        label_set_put(set, label->name, label->value);
    set->is_out_of_memory |= from->is_out_of_memory;
    set->is_overfull |= from->is_overfull;
}

const char *label_set_get(const struct label_set *set, const char *name)
{
    bool is_there;
    size_t at = place_of(set, name, &is_there);
    return is_there ? set->list.items[at].value : "";
}

struct pyro_error *label_set_error(const struct label_set *set)
{
    if (set->is_overfull)
        return error_new(PYRO_ERROR_LIMIT, "a target has more than %d labels", MAX_LABELS);
    return set->is_out_of_memory ? error_no_memory() : NULL;
}

void label_set_deinit(struct label_set *set)
{
    vec_deinit(&set->list);
}

bool label_name_is_valid(const char *name)
{
#define FIRST "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
    return strspn(name, FIRST) && !name[strspn(name, FIRST "0123456789.")];
}

struct label_set *target_list_add(struct target_list *list, const struct label_set *common)
{
    list->label_count += common->list.len + 1;
    if (list->label_count > MAX_LIST_LABELS)
        return &list->overflow;
    if (!vec_push(&list->targets, (struct label_set){0})) {
        list->overflow.is_out_of_memory = true;
        return &list->overflow;
    }
    struct label_set *target = &list->targets.items[list->targets.len - 1];
    label_set_put_all(target, common);
    return target;
}

struct pyro_error *target_list_error(const struct target_list *list)
{
    if (list->label_count > MAX_LIST_LABELS)
        return error_new(PYRO_ERROR_LIMIT, "the targets have more than %d labels in all",
                         MAX_LIST_LABELS);
    vec_each (target, &list->targets)
        TRY(label_set_error(target));
    return label_set_error(&list->overflow);
}

void target_list_deinit(struct target_list *list)
{
    vec_each (target, &list->targets)
        label_set_deinit(target);
    vec_deinit(&list->targets);
    label_set_deinit(&list->overflow);
    arena_deinit(&list->arena);
}
