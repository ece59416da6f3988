#include "store/label_rules.h"

#include <string.h>

#include "base/utf8.h"
#include "store/limits.h"

#define DELTA_PREFIX "godeltaprof_"

// These steer the client's or another server's processing, and say nothing of the series.
static bool is_dropped(const char *name)
{
    return !strcmp(name, "__delta__") || !strcmp(name, "__session_id__");
}

static struct pyro_error *check_label(struct series_label label)
{
    size_t name_len = strlen(label.name), value_len = strlen(label.value);
    if (!name_len || !utf8_valid(label.name, name_len))
        return error_new(PYRO_ERROR_INVALID, "a label's name is empty or is not valid UTF-8");
    if (name_len > LIMIT_LABEL_NAME_BYTES)
        return error_new(PYRO_ERROR_LIMIT, "a label's name has %zu bytes; the limit is %d",
                         name_len, LIMIT_LABEL_NAME_BYTES);
    if (!utf8_valid(label.value, value_len))
        return error_new(PYRO_ERROR_INVALID, "the value of label %s is not valid UTF-8",
                         label.name);
    if (value_len > LIMIT_LABEL_VALUE_BYTES)
        return error_new(PYRO_ERROR_LIMIT, "the value of label %s has %zu bytes; the limit is %d",
                         label.name, value_len, LIMIT_LABEL_VALUE_BYTES);
    return NULL;
}

static struct pyro_error *too_many_labels(void)
{
    return error_new(PYRO_ERROR_LIMIT, "a series has more than %d labels; send fewer",
                     LIMIT_LABELS);
}

static struct series_label *find(const label_list *list, const char *name)
{
    vec_each (label, list)
        if (!strcmp(label->name, name))
            return label;
    return NULL;
}

static struct pyro_error *add_unless_present(label_list *list, struct series_label label)
{
    return find(list, label.name) || vec_push(list, label) ? NULL : error_no_memory();
}

struct pyro_error *labels_of_upload(struct series_labels given, label_list *out)
{
    for (size_t i = 0; i < given.len; i++) {
        struct series_label label = given.items[i];
        if (!*label.value || is_dropped(label.name))
            continue;
        TRY(check_label(label));
        if (find(out, label.name))
            return error_new(PYRO_ERROR_INVALID, "label %s is given twice", label.name);
        if (out->len == LIMIT_LABELS)
            return too_many_labels();
        if (!vec_push(out, label))
            return error_no_memory();
    }
    struct series_label *name = find(out, LABEL_NAME);
    if (!name)
        return error_new(PYRO_ERROR_INVALID,
                         "label " LABEL_NAME " is missing; set it, for example to process_cpu");
    const char *original = name->value;
    if (!strncmp(original, DELTA_PREFIX, strlen(DELTA_PREFIX)) && original[strlen(DELTA_PREFIX)]) {
        name->value += strlen(DELTA_PREFIX);
        TRY(add_unless_present(out, (struct series_label){"__name_replaced__", original}));
    }
    TRY(add_unless_present(out, (struct series_label){LABEL_SERVICE, "unknown_service"}));
    series_labels_sort(out->items, out->len);
    return NULL;
}

// A colon within a part, as in perf's "cycles:u", would make an ID that no query can name.
static bool replace_colons(const char **part, struct arena *arena)
{
    if (!strchr(*part, ':'))
        return true;
    char *copy = arena_strdup(arena, *part);
    for (char *colon = copy; colon && (colon = strchr(colon, ':'));)
        *colon = '_';
    *part = copy;
    return copy;
}

static struct pyro_error *add_type_labels(struct profile_type type, const char *service,
                                          struct arena *arena, label_list *out)
{
    const char **parts[] = {&type.name, &type.sample_type, &type.sample_unit, &type.period_type,
                            &type.period_unit};
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        if (!replace_colons(parts[i], arena))
            return error_no_memory();
    const struct series_label labels[] = {
        {LABEL_PROFILE_TYPE, profile_type_id(&type, arena)},
        {LABEL_NAME, type.name},
        {"__type__", type.sample_type},
        {"__unit__", type.sample_unit},
        {"__period_type__", type.period_type},
        {"__period_unit__", type.period_unit},
        {"__service_name__", service},
    };
    for (size_t i = 0; i < ARRAY_LEN(labels); i++)
        if (!labels[i].value || !vec_push(out, labels[i]))
            return error_no_memory();
    return check_label(labels[0]);
}

// A program that tags its samples with an odd value should not lose its whole profile for that.
static struct pyro_error *add_sample_label(struct series_label label, struct arena *arena,
                                           label_list *out)
{
    size_t len = strnlen(label.value, LIMIT_LABEL_VALUE_BYTES + 1);
    if (len > LIMIT_LABEL_VALUE_BYTES)
        label.value =
            arena_copy(arena, label.value, utf8_valid_prefix(label.value, LIMIT_LABEL_VALUE_BYTES));
    if (!label.value)
        return error_no_memory();
    if (!*label.name || is_dropped(label.name))
        return NULL;
    TRY(check_label(label));
    return add_unless_present(out, label);
}

struct pyro_error *labels_of_series(struct series_labels of_upload, struct series_labels of_samples,
                                    struct profile_type type, struct arena *arena, label_list *out)
{
    out->len = 0;
    TRY(add_type_labels(type, series_labels_get(of_upload, LABEL_SERVICE), arena, out));
    for (size_t i = 0; i < of_upload.len; i++)
        TRY(add_unless_present(out, of_upload.items[i]));
    size_t most = out->len + LIMIT_LABELS - MIN(of_upload.len, LIMIT_LABELS);
    for (size_t i = 0; i < of_samples.len; i++) {
        TRY(add_sample_label(of_samples.items[i], arena, out));
        if (out->len > most)
            return too_many_labels();
    }

    size_t kept = 0;
    vec_each (label, out)
        if (*label->value)
            out->items[kept++] = *label;
    out->len = kept;
    series_labels_sort(out->items, out->len);
    return NULL;
}
