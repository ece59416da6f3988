// The public functions that make, read, change and write a profile.
#include <string.h>

#include "api/profile_intake.h"
#include "api/profile_view.h"
#include "api/require.h"
#include "api/sized.h"
#include "base/clock.h"
#include "base/thread.h"
#include "format/pprof.h"
#include "format/profile_file.h"
#include "inproc/lock_filter.h"
#include "profile/rewrite.h"
#include "symbol/own_names.h"

// What a callback allocates or waits for is the program's own.
#define CALL_USER(call)                                                                            \
    ({                                                                                             \
        profiler_depth--;                                                                          \
        bool result_ = (call);                                                                     \
        profiler_depth++;                                                                          \
        result_;                                                                                   \
    })

struct pyro_error *pyro_profile_create(const struct pyro_value_type *types, size_t type_count,
                                       struct pyro_profile **out)
{
    INSIDE_PROFILER;
    REQUIRE(out);
    if (!types || !type_count)
        return error_new(PYRO_ERROR_INVALID, "a profile needs at least one type of value");
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(profile_create(&profile));
    for (const struct pyro_value_type *type = types; type < types + type_count; type++) {
        if (!type->type || !*type->type || !type->unit || !*type->unit)
            return error_new(
                PYRO_ERROR_INVALID,
                "a type of value needs a name and a unit, such as cpu and nanoseconds");
        struct value_type column = {.type = profile_add_repaired(profile, type->type)};
        column.unit = profile_add_repaired(profile, type->unit);
        profile->failed |= !vec_push(&profile->types, column);
    }
    TRY(profile_error(profile));
    profile->period_type = profile->types.items[profile_default_column(profile)];
    *out = TAKE(profile);
    return NULL;
}

void pyro_profile_destroy(struct pyro_profile *profile)
{
    INSIDE_PROFILER;
    profile_destroy(profile);
}

struct pyro_error *pyro_profile_add(struct pyro_profile *profile, const struct pyro_sample *sample)
{
    INSIDE_PROFILER;
    REQUIRE(profile);
    REQUIRE(sample);
    struct pyro_sample ours;
    TRY(SIZED_READ(sample, &ours, "pyro_sample"));
    AUTO(profile_intake_deinit) struct profile_intake intake = {.profile = profile};
    struct pyro_error *error = profile_intake_add(&intake, &ours);
    profile->failed = false; // the sample was left out whole, so the profile is still sound
    return error;
}

// With strings of their own, which an edit does not replace.
static struct pyro_value_type *copy_types(const struct pyro_profile *profile)
{
    size_t size = profile->types.len * sizeof(struct pyro_value_type) + 1;
    vec_each (type, &profile->types)
        size += strlen(profile_string(profile, type->type)) +
                strlen(profile_string(profile, type->unit)) + 2;
    struct pyro_value_type *types = malloc(size);
    char *text = types ? (char *)(types + profile->types.len) : NULL;
    for (size_t i = 0; text && i < profile->types.len; i++) {
        types[i].type = text;
        text = stpcpy(text, profile_string(profile, profile->types.items[i].type)) + 1;
        types[i].unit = text;
        text = stpcpy(text, profile_string(profile, profile->types.items[i].unit)) + 1;
    }
    return types;
}

static double total_of(const struct pyro_profile *profile, const char *type, const char *unit)
{
    for (size_t i = 0; i < profile->types.len; i++)
        if (!strcmp(profile_string(profile, profile->types.items[i].type), type) &&
            !strcmp(profile_string(profile, profile->types.items[i].unit), unit))
            return (double)profile_total(profile, i);
    return 0;
}

static double achieved_hz(const struct pyro_profile *profile)
{
    double ns = total_of(profile, "cpu", "nanoseconds");
    if (ns <= 0)
        ns = total_of(profile, "wall", "nanoseconds");
    return ns > 0 ? total_of(profile, "samples", "count") * NS_PER_SEC / ns : 0;
}

struct pyro_error *pyro_profile_describe(struct pyro_profile *profile,
                                         struct pyro_profile_info *info)
{
    INSIDE_PROFILER;
    REQUIRE(profile);
    REQUIRE(info);
    if (!profile->public_types && !(profile->public_types = copy_types(profile)))
        return error_no_memory();
    struct pyro_profile_info ours = {.types = profile->public_types,
                                     .type_count = profile->types.len,
                                     .start_ns = profile->time_ns,
                                     .duration_ns = profile->duration_ns,
                                     .achieved_hz = achieved_hz(profile)};
    return SIZED_WRITE(&ours, info, "pyro_profile_info");
}

struct pyro_error *pyro_profile_walk(const struct pyro_profile *profile,
                                     bool (*visit)(void *context, const struct pyro_sample *sample),
                                     void *context)
{
    INSIDE_PROFILER;
    REQUIRE(profile);
    REQUIRE(visit);
    AUTO(sample_view_deinit) struct sample_view view = {0};
    for (uint32_t index = 0; index < profile_sample_count(profile); index++) {
        TRY(sample_view_show(&view, profile, index));
        if (!CALL_USER(visit(context, &view.sample)))
            break;
    }
    return NULL;
}

struct pyro_error *pyro_profile_edit(struct pyro_profile *profile,
                                     bool (*edit)(void *context, struct pyro_sample *sample),
                                     void *context)
{
    INSIDE_PROFILER;
    REQUIRE(profile);
    REQUIRE(edit);
    AUTO(rewrite_deinit) struct rewrite rewrite = {0};
    TRY(rewrite_init(&rewrite, profile));
    AUTO(profile_intake_deinit) struct profile_intake intake = {.profile = rewrite.to};
    TRY(profile_intake_recall(&intake, profile));
    AUTO(sample_view_deinit) struct sample_view view = {0};
    for (uint32_t index = 0; index < profile_sample_count(profile); index++) {
        TRY(sample_view_show(&view, profile, index));
        if (!CALL_USER(edit(context, &view.sample)))
            continue;
        vec_each (label, &view.other_labels)
            if (!vec_push(&intake.labels, rewrite_label(&rewrite, *label)))
                return error_no_memory();
        TRY(profile_intake_add(&intake, &view.sample));
    }
    return rewrite_commit(&rewrite);
}

struct pyro_error *pyro_profile_resolve(struct pyro_profile *profile)
{
    INSIDE_PROFILER;
    REQUIRE(profile);
    TRY(own_names_resolve(profile));
    return lock_filter(profile);
}

static struct pyro_error *read_options(const struct pyro_write_opts *opts,
                                       struct write_options *out)
{
    struct pyro_write_opts ours;
    TRY(SIZED_READ(opts, &ours, "pyro_write_opts"));
    *out = (struct write_options){.sample_type = ours.sample_type, .title = ours.title};
    return NULL;
}

struct pyro_error *pyro_profile_write(const struct pyro_profile *profile, const char *path,
                                      const struct pyro_write_opts *opts)
{
    INSIDE_PROFILER;
    REQUIRE(profile);
    REQUIRE(path);
    struct write_options options;
    TRY(read_options(opts, &options));
    return profile_file_write(profile, path, &options);
}

struct pyro_error *pyro_profile_encode(const struct pyro_profile *profile, enum pyro_format format,
                                       const struct pyro_write_opts *opts, void **data, size_t *len)
{
    static const enum profile_format formats[] = {
        [PYRO_FORMAT_PPROF] = PROFILE_FORMAT_PPROF,
        [PYRO_FORMAT_FOLDED] = PROFILE_FORMAT_FOLDED,
        [PYRO_FORMAT_SPEEDSCOPE] = PROFILE_FORMAT_SPEEDSCOPE,
        [PYRO_FORMAT_SVG] = PROFILE_FORMAT_SVG,
        [PYRO_FORMAT_HTML] = PROFILE_FORMAT_HTML,
    };
    INSIDE_PROFILER;
    REQUIRE(profile);
    REQUIRE(data);
    REQUIRE(len);
    bool is_plain = format == PYRO_FORMAT_PPROF_PLAIN;
    if (!format || ((size_t)format >= ARRAY_LEN(formats) && !is_plain))
        return error_new(PYRO_ERROR_INVALID, "%d is not one of enum pyro_format", (int)format);
    struct write_options options;
    TRY(read_options(opts, &options));
    AUTO(buf_deinit) struct buf bytes = {0};
    TRY(is_plain ? pprof_write(profile, &bytes)
                 : format_write(profile, formats[format], &options, &bytes));
    buf_u8(&bytes, '\0');
    TRY(buf_error(&bytes));
    *len = bytes.len - 1;
    *data = TAKE(bytes.data);
    return NULL;
}
