// pprof sent to /ingest, which lacks a __name__ and has the quirks of the SDKs that send it so.
#include <jansson.h>
#include <string.h>

#include "base/clock.h"
#include "format/pprof.h"
#include "net/multipart.h"
#include "server/upload.h"

#define MAX_CONFIG_BYTES 65536
#define END_OF_1970_NS (NS_PER_SEC * 365 * 86400)

static struct pyro_error *read_config(const struct form_part *part, json_t **out)
{
    if (part->len > MAX_CONFIG_BYTES)
        return error_new(PYRO_ERROR_LIMIT, "larger than %d bytes", MAX_CONFIG_BYTES);
    json_error_t fault;
    *out = json_loadb((const char *)part->data, part->len, JSON_DECODE_ANY, &fault);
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

// Returns the first part of the profile's type IDs.
static const char *profile_name(const struct pyro_profile *profile, const json_t *config)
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

static bool is_dotnet(const char *spy, const json_t *config)
{
    return !strcmp(spy, "dotnetspy") ||
           (!strcmp(spy, "unknown") && json_object_get(config, "inuse-space"));
}

static struct pyro_error *replace_dashes_in_types(struct pyro_profile *profile)
{
    vec_each (column, &profile->types) {
        AUTO_FREE char *type = strdup(profile_string(profile, column->type));
        if (!type)
            return error_no_memory();
        for (char *dash = type; (dash = strchr(dash, '-'));)
            *dash = '_';
        column->type = profile_add_string(profile, type);
    }
    return profile_error(profile);
}

static bool is_scripting(const char *spy)
{
    return !strcmp(spy, "pyspy") || !strcmp(spy, "rbspy") || !strcmp(spy, "scripting");
}

// Functions that differed still do, so adding them again in order gives each its old id.
static struct pyro_error *prefix_functions_with_files(struct upload *upload)
{
    struct pyro_profile *profile = upload->profile;
    AUTO(intern_deinit) struct intern functions = profile->functions;
    profile->functions = (struct intern){0};
    AUTO(buf_deinit) struct buf name = {0};
    size_t name_bytes = 0;
    for (uint32_t id = 0; id < intern_count(&functions); id++) {
        struct function function = *(const struct function *)intern_data(&functions, id);
        const char *file = profile_string(profile, function.file);
        if (*file && (*file != '/' || strcmp(upload->spy, "pyspy") != 0)) {
            name.len = 0;
            buf_printf(&name, "%s %s", file, profile_string(profile, function.name));
            TRY(buf_error(&name));
            if ((name_bytes += name.len) > upload->max_decoded_bytes)
                return error_new(PYRO_ERROR_LIMIT, "its function names are over %zu bytes in all",
                                 upload->max_decoded_bytes);
            function.name = profile_add_string(profile, buf_str(&name));
        }
        profile_add_function(profile, function);
    }
    return profile_error(profile);
}

static struct pyro_error *read_profile(struct upload *upload, const void *data, size_t len,
                                       const json_t *config)
{
    TRY(upload_inflate(data, len, upload->max_decoded_bytes, &upload->content));
    if (!upload->content.len)
        return NULL;
    TRY(pprof_read(upload->content.data, upload->content.len, &upload->profile));
    if (upload->profile->time_ns >= END_OF_1970_NS) // else it is absent, or µs by mistake
        upload->time_ns = upload->profile->time_ns;
    if (is_scripting(upload->spy))
        TRY(prefix_functions_with_files(upload));
    if (is_dotnet(upload->spy, config))
        TRY(replace_dashes_in_types(upload->profile));

    struct app_name *name = &upload->name;
    const char *family = arena_strdup(&name->strings, profile_name(upload->profile, config));
    if (!family)
        return error_no_memory();
    TRY(app_name_set(name, LABEL_NAME, family));
    return *app_name_get(name, LABEL_SERVICE) ? NULL : app_name_set(name, LABEL_SERVICE, name->app);
}

struct pyro_error *upload_read_pprof(struct upload *upload, const struct http_request *request)
{
    return read_profile(upload, request->body.data, request->body.len, NULL);
}

struct pyro_error *upload_read_pprof_form(struct upload *upload, const struct http_request *request)
{
    struct form form;
    TRY(multipart_read(http_header(request, "content-type"), request->body.data, request->body.len,
                       &form));
    const struct form_part *previous = form_find(&form, "prev_profile");
    if (previous && previous->len)
        return error_new(PYRO_ERROR_CORRUPT,
                         "prev_profile is not supported; use an SDK that sends differences");
    const struct form_part *profile = form_find(&form, "profile");
    if (!profile)
        return error_new(PYRO_ERROR_CORRUPT, "the form has no part named \"profile\"");

    json_auto_t *config = NULL;
    const struct form_part *config_part = form_find(&form, "sample_type_config");
    if (config_part && config_part->len)
        TRY(error_wrap(read_config(config_part, &config), "sample_type_config"));
    return read_profile(upload, profile->data, profile->len, config);
}
