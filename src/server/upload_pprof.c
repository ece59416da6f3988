// pprof sent to /ingest, which lacks a __name__ and has the quirks of the SDKs that send it so.
#include <string.h>

#include "base/clock.h"
#include "format/counts.h"
#include "format/pprof.h"
#include "net/multipart.h"
#include "profile/cumulative.h"
#include "profile/merge.h"
#include "server/upload.h"
#include "server/upload_config.h"

#define END_OF_1970_NS (NS_PER_SEC * 365 * 86400)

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

static bool needs_file(const char *spy, const char *file, const char *name)
{
    size_t len = strlen(file);
    bool has_it = !strncmp(name, file, len) && name[len] == ':'; // never what a prefix gives
    return len && !has_it && (*file != '/' || strcmp(spy, "pyspy") != 0);
}

// Functions that differed still do, so adding them again in order gives each its old id.
static struct pyro_error *prefix_functions_with_files(const struct upload *upload,
                                                      struct pyro_profile *profile)
{
    AUTO(intern_deinit) struct intern functions = profile->functions;
    profile->functions = (struct intern){0};
    AUTO(buf_deinit) struct buf name = {0};
    size_t name_bytes = 0;
    for (uint32_t id = 0; id < intern_count(&functions); id++) {
        struct function function = *(const struct function *)intern_data(&functions, id);
        const char *file = profile_string(profile, function.file);
        name_bytes += intern_len(&profile->strings, function.file) +
                      intern_len(&profile->strings, function.name);
        if (name_bytes > upload->max_decoded_bytes)
            return error_new(PYRO_ERROR_LIMIT,
                             "its function names, with their files, are over %zu bytes in all; "
                             "raise --max-decoded-mib",
                             upload->max_decoded_bytes);
        if (needs_file(upload->spy, file, profile_string(profile, function.name))) {
            name.len = 0;
            buf_printf(&name, "%s %s", file, profile_string(profile, function.name));
            TRY(buf_error(&name));
            function.name = profile_add_string(profile, buf_str(&name));
        }
        profile_add_function(profile, function);
    }
    return profile_error(profile);
}

static void take_time(struct upload *upload, struct pyro_profile *profile)
{
    if (profile->time_ns >= END_OF_1970_NS)
        upload->time_ns = profile->time_ns;
    else if (profile->time_ns) // microseconds by mistake, and then so is the duration
        profile->duration_ns = 0;
}

static bool is_type(const struct pyro_profile *profile, struct value_type both, const char *type,
                    const char *unit)
{
    return !strcmp(profile_string(profile, both.type), type) &&
           !strcmp(profile_string(profile, both.unit), unit);
}

// Python 0.8.5 and Ruby 0.5 send counts alone, under a type that no dashboard looks for.
static bool lacks_cpu_time(const struct pyro_profile *profile)
{
    return profile->types.len == 1 &&
           is_type(profile, profile->types.items[0], "samples", "count") &&
           is_type(profile, profile->period_type, "", "milliseconds");
}

static struct pyro_error *add_cpu_time(struct upload *upload, const struct pyro_profile *counts)
{
    int64_t period_ns;
    if (counts->period > 0 && counts->period <= 1000)
        period_ns = counts->period * NS_PER_MS;
    else
        TRY(upload_period(upload, &period_ns));
    if (!period_ns)
        return NULL;
    AUTO(profile_release) struct pyro_profile *time = NULL;
    TRY(profile_create(&time));
    TRY(profile_merge(time, counts));
    TRY(counts_scale(time, 0, period_ns, "cpu", "nanoseconds"));
    time->period_type = time->types.items[0];
    time->period = period_ns;
    return profile_list_take(&upload->profiles, "process_cpu", &time);
}

// Adds the part to the upload's content. An empty one gives no profile.
static struct pyro_error *read_part(struct upload *upload, const struct form_part *part,
                                    bool merges, struct pyro_profile **out)
{
    struct buf *content = &upload->content;
    size_t start = content->len;
    TRY(upload_add_content(upload, part->data, part->len));
    if (content->len == start)
        return NULL;
    return (merges ? pprof_read : pprof_read_unmerged)(content->data + start, content->len - start,
                                                       out);
}

static struct pyro_error *subtract_previous(struct upload *upload, struct pyro_profile *profile,
                                            const struct form_part *part, const json_t *config)
{
    AUTO(profile_release) struct pyro_profile *previous = NULL;
    TRY(read_part(upload, part, true, &previous));
    if (!previous)
        return NULL;
    AUTO_FREE bool *is_cumulative = calloc(profile->types.len + 1, sizeof(bool));
    if (!is_cumulative)
        return error_no_memory();
    bool is_alike = previous->types.len == profile->types.len;
    for (size_t i = 0; is_alike && i < profile->types.len; i++) {
        const char *type = profile_string(profile, profile->types.items[i].type);
        const char *unit = profile_string(profile, profile->types.items[i].unit);
        is_alike = is_type(previous, previous->types.items[i], type, unit);
        is_cumulative[i] = type_config_is_cumulative(config, type);
    }
    if (!is_alike)
        return error_new(PYRO_ERROR_CORRUPT, "its sample types are not those of the profile");
    AUTO(cumulative_deinit) struct cumulative last = {0};
    TRY(cumulative_advance(&last, previous, is_cumulative));
    return cumulative_advance(&last, profile, is_cumulative);
}

static struct pyro_error *add_profile(struct upload *upload, struct pyro_profile **taken,
                                      const json_t *config)
{
    struct pyro_profile *profile = *taken;
    take_time(upload, profile);
    if (is_scripting(upload->spy))
        TRY(prefix_functions_with_files(upload, profile));
    if (is_dotnet(upload->spy, config))
        TRY(replace_dashes_in_types(profile));

    struct app_name *name = &upload->name;
    const char *family = arena_strdup(&name->strings, type_config_profile_name(config, profile));
    if (!family)
        return error_no_memory();
    if (!strcmp(family, "process_cpu") && lacks_cpu_time(profile))
        TRY(add_cpu_time(upload, profile));
    TRY(profile_list_take(&upload->profiles, family, taken));
    return *app_name_get(name, LABEL_SERVICE) ? NULL : app_name_set(name, LABEL_SERVICE, name->app);
}

struct pyro_error *upload_read_pprof(struct upload *upload, const struct http_request *request)
{
    struct form form = {{{"profile", request->body.data, request->body.len}}, 1};
    if (upload_is_form(request))
        TRY(multipart_read(http_header(request, "content-type"), request->body.data,
                           request->body.len, &form));
    const struct form_part *current = form_find(&form, "profile");
    const struct form_part *previous = form_find(&form, "prev_profile");
    const struct form_part *types = form_find(&form, "sample_type_config");
    if (!current)
        return error_new(PYRO_ERROR_CORRUPT, "the form has no part named \"profile\"");

    json_auto_t *config = NULL;
    if (types && types->len)
        TRY(error_wrap(type_config_read(types->data, types->len, &config), "sample_type_config"));
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(read_part(upload, current, previous || is_scripting(upload->spy), &profile));
    if (!profile)
        return NULL;
    if (previous)
        TRY(error_wrap(subtract_previous(upload, profile, previous, config), "prev_profile"));
    return add_profile(upload, &profile, config);
}
