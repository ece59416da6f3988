#include "server/upload_config.h"

#include <string.h>

#include "format/text.h"
#include "profile/cumulative.h"

#define MAX_CONFIG_BYTES 65536

struct pyro_error *type_config_read(const void *data, size_t len, json_t **out)
{
    if (len > MAX_CONFIG_BYTES)
        return error_new(PYRO_ERROR_LIMIT, "larger than %d bytes", MAX_CONFIG_BYTES);
    AUTO(buf_deinit) struct buf decoded = {0};
    struct text text;
    TRY(text_decode(data, len, &decoded, &text));
    json_error_t fault;
    *out = json_loadb(text.data, text.len, JSON_DECODE_ANY, &fault);
    if (!*out)
        return error_new(PYRO_ERROR_CORRUPT, "not JSON: line %d: %s", fault.line, fault.text);
    if (!json_is_object(*out) && !json_is_null(*out))
        return error_new(PYRO_ERROR_CORRUPT, "expected an object keyed by sample type");
    return NULL;
}

static const char *display_name(const char *type, const json_t *config)
{
    static const char *const defaults[][2] = {{"samples", "cpu"},
                                              {"goroutine", "goroutines"},
                                              {"contentions", "mutex_count"},
                                              {"delay", "mutex_duration"}};
    if (json_is_object(config)) {
        const json_t *name = json_object_get(json_object_get(config, type), "display-name");
        return json_string_length(name) ? json_string_value(name) : type;
    }
    for (size_t i = 0; i < ARRAY_LEN(defaults); i++)
        if (!strcmp(type, defaults[i][0]))
            return defaults[i][1];
    return type;
}

static const char *family_of(const char *shown)
{
    static const char *const hints[][2] = {{"cpu", "process_cpu"}, {"alloc_", "memory"},
                                           {"inuse_", "memory"},   {"mutex_", "mutex"},
                                           {"block_", "block"},    {"goroutines", "goroutines"}};
    for (size_t i = 0; i < ARRAY_LEN(hints); i++)
        if (strstr(shown, hints[i][0]))
            return hints[i][1];
    return !strcmp(shown, "space") || !strcmp(shown, "objects") ? "memory" : NULL;
}

const char *type_config_profile_name(const json_t *config, const struct pyro_profile *profile)
{
    vec_each (column, &profile->types)
        if (!strcmp(profile_string(profile, column->type), "wall"))
            return "wall";
    const char *shown = "";
    vec_each (column, &profile->types) {
        shown = display_name(profile_string(profile, column->type), config);
        if (family_of(shown))
            return family_of(shown);
    }
    return shown;
}

bool type_config_is_cumulative(const json_t *config, const char *type)
{
    if (!json_is_object(config))
        return cumulative_by_default(type);
    return json_is_true(json_object_get(json_object_get(config, type), "cumulative"));
}
