#include "store/label_rules.h"

#include <string.h>

#include "base/file.h"
#include "base/utf8.h"
#include "store/limits.h"

#define DELTA_PREFIX "godeltaprof_"

static const struct series_label *find(struct series_labels labels, const char *name)
{
    for (size_t i = 0; i < labels.len; i++)
        if (!strcmp(labels.items[i].name, name))
            return &labels.items[i];
    return NULL;
}

static struct pyro_error *add_unless_present(label_list *list, struct series_label label)
{
    return find(label_list_view(list), label.name) || vec_push(list, label) ? NULL
                                                                            : error_no_memory();
}

// Makes `text` valid UTF-8 of at most `limit` bytes. `label` names its label for the remark.
static struct pyro_error *fix_text(const struct label_rules *rules, const char **text, size_t limit,
                                   const char *label)
{
    size_t len = strnlen(*text, limit + 1);
    if (len <= limit && utf8_valid(*text, len))
        return NULL;
    if (len > limit)
        remark(rules->remarks, STORE_LABEL_FIXED, "label %.64s was cut to %zu bytes", label, limit);
    else
        remark(rules->remarks, STORE_LABEL_FIXED,
               "label %.64s is not valid UTF-8, and was repaired", label);

    // With a character to spare, so that the cut is not taken for damage.
    AUTO(buf_deinit) struct buf repaired = {0};
    utf8_repair(&repaired, *text, strnlen(*text, limit + 4));
    TRY(buf_error(&repaired));
    *text = arena_copy(rules->arena, repaired.data,
                       utf8_valid_prefix(repaired.data, MIN(repaired.len, limit)));
    return *text ? NULL : error_no_memory();
}

static struct pyro_error *fix_label(const struct label_rules *rules, struct series_label *label)
{
    TRY(fix_text(rules, &label->name, LIMIT_LABEL_NAME_BYTES, label->name));
    return fix_text(rules, &label->value, LIMIT_LABEL_VALUE_BYTES, label->name);
}

static bool is_kept(const struct label_rules *rules, struct series_label label)
{
    if (*label.value && !*label.name)
        remark(rules->remarks, STORE_LABEL_FIXED, "a label without a name was dropped");
    // These two steer the client's or another server's processing, and say nothing of the series.
    return *label.value && *label.name && strcmp(label.name, "__delta__") != 0 &&
           strcmp(label.name, "__session_id__") != 0;
}

static struct pyro_error *add_given(const struct label_rules *rules, struct series_label label,
                                    label_list *out)
{
    TRY(fix_label(rules, &label));
    const struct series_label *twin = find(label_list_view(out), label.name);
    if (twin && !strcmp(twin->value, label.value))
        return NULL;
    if (twin)
        return error_new(PYRO_ERROR_INVALID, "label %s is given twice, with different values",
                         label.name);
    if (out->len == rules->max_labels)
        return error_new(PYRO_ERROR_LIMIT,
                         "the profile has more than %zu labels; send fewer, or raise --max-labels",
                         rules->max_labels);
    return vec_push(out, label) ? NULL : error_no_memory();
}

struct pyro_error *labels_of_upload(const struct label_rules *rules, struct series_labels given,
                                    label_list *out)
{
    for (size_t i = 0; i < given.len; i++)
        if (is_kept(rules, given.items[i]))
            TRY(add_given(rules, given.items[i], out));
    struct series_label *name = (struct series_label *)find(label_list_view(out), LABEL_NAME);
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

static bool is_executable(const char *path)
{
    const char *name = path_basename(path);
    return *name && *name != '[' && !strstr(name, ".so") && !strstr(name, ".node") &&
           !strstr(name, ".dll") && !strstr(name, ".ko") && strncmp(name, "vmlinu", 6) != 0;
}

struct pyro_error *labels_add_build_id(const struct pyro_profile *profile, label_list *labels)
{
    if (strcmp(series_labels_get(label_list_view(labels), LABEL_NAME), "process_cpu") != 0)
        return NULL;
    const char *found = "";
    for (uint32_t id = 1; id < intern_count(&profile->mappings); id++) {
        const struct mapping *mapping = profile_mapping(profile, id);
        const char *build_id = profile_string(profile, mapping->build_id);
        if (!*build_id || !is_executable(profile_string(profile, mapping->file)))
            continue;
        if (*found && strcmp(found, build_id) != 0)
            return NULL;
        found = build_id;
    }
    size_t len = strlen(found);
    if (!len || len > LIMIT_LABEL_VALUE_BYTES || !utf8_valid(found, len))
        return NULL;
    TRY(add_unless_present(labels, (struct series_label){LABEL_BUILD_ID, found}));
    series_labels_sort(labels->items, labels->len);
    return NULL;
}

struct pyro_error *labels_of_sample(const struct label_rules *rules, struct series_labels of_upload,
                                    label_list *labels)
{
    vec_each (label, labels) // before they are compared, as they may be of any length
        TRY(fix_label(rules, label));
    // Sorted, so that which ones are crowded out does not depend on the encoder.
    series_labels_sort(labels->items, labels->len);
    struct series_labels kept = {labels->items, 0};
    size_t room = rules->max_labels + (find(of_upload, LABEL_BUILD_ID) != NULL);
    for (size_t i = 0; i < labels->len; i++) {
        struct series_label label = labels->items[i];
        if (!is_kept(rules, label) || find(of_upload, label.name) || find(kept, label.name))
            continue;
        if (of_upload.len + kept.len >= room) {
            remark(rules->remarks, STORE_LABEL_FIXED,
                   "a sample has more than %zu labels, so %.64s and those after it were dropped; "
                   "send fewer, or raise --max-labels",
                   rules->max_labels, label.name);
            break;
        }
        labels->items[kept.len++] = label;
    }
    labels->len = kept.len;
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

static struct pyro_error *make_type_id(struct profile_type *type, struct arena *arena,
                                       const char **id)
{
    const char **parts[] = {&type->name, &type->sample_type, &type->sample_unit, &type->period_type,
                            &type->period_unit};
    size_t len = ARRAY_LEN(parts) - 1;
    for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
        len += strlen(*parts[i]);
        if (len > LIMIT_LABEL_VALUE_BYTES)
            return error_new(PYRO_ERROR_LIMIT, "a profile type's ID is over %d bytes",
                             LIMIT_LABEL_VALUE_BYTES);
        if (!replace_colons(parts[i], arena))
            return error_no_memory();
    }
    *id = profile_type_id(type, arena);
    if (!*id)
        return error_no_memory();
    return utf8_valid(*id, len) ? NULL
                                : error_new(PYRO_ERROR_INVALID, "a sample type is not valid UTF-8");
}

struct pyro_error *labels_of_type(const struct label_rules *rules, struct profile_type type,
                                  const char *service, struct series_labels *out)
{
    const char *id = NULL;
    TRY(make_type_id(&type, rules->arena, &id));
    const struct series_label labels[] = {
        {LABEL_PROFILE_TYPE, id},
        {LABEL_NAME, type.name},
        {"__type__", type.sample_type},
        {"__unit__", type.sample_unit},
        {"__period_type__", type.period_type},
        {"__period_unit__", type.period_unit},
        {"__service_name__", service},
    };
    void *copy = arena_copy(rules->arena, labels, sizeof labels);
    *out = (struct series_labels){copy, ARRAY_LEN(labels)};
    return copy ? NULL : error_no_memory();
}

struct pyro_error *labels_of_series(struct series_labels of_type, struct series_labels of_upload,
                                    struct series_labels of_sample, label_list *out)
{
    out->len = 0;
    if (!vec_reserve(out, of_type.len + of_upload.len + of_sample.len))
        return error_no_memory();
    const struct series_labels sources[] = {of_type, of_upload, of_sample};
    for (size_t source = 0; source < ARRAY_LEN(sources); source++) {
        for (size_t i = 0; i < sources[source].len; i++) {
            struct series_label label = sources[source].items[i];
            if (*label.value && (!source || !find(of_type, label.name)))
                out->items[out->len++] = label;
        }
    }
    series_labels_sort(out->items, out->len);
    return NULL;
}
