// Formats that carry only stacks and numbers, so that the URL must tell what was counted.
#include <string.h>

#include "format/counts.h"
#include "format/detect.h"
#include "format/folded.h"
#include "format/speedscope.h"
#include "format/text.h"
#include "format/tree.h"
#include "server/app_suffix.h"
#include "server/upload.h"

static bool counts_ticks(const struct app_suffix *suffix)
{
    return !strcmp(suffix->legacy_units, "samples");
}

// Takes a profile whose one column is in the suffix's unit already.
static struct pyro_error *add_values(struct upload *upload, const struct app_suffix *suffix,
                                     struct pyro_profile **taken)
{
    struct pyro_profile *profile = *taken;
    profile->types.items[0].type = profile_add_string(profile, suffix->sample_type);
    if (counts_ticks(suffix)) {
        profile->period_type.type = profile_add_string(profile, "cpu");
        profile->period_type.unit = profile_add_string(profile, "nanoseconds");
    }
    return profile_list_take(&upload->profiles, suffix->name, taken);
}

static struct pyro_error *add_counts(struct upload *upload, const struct app_suffix *suffix,
                                     struct pyro_profile **taken)
{
    struct pyro_profile *profile = *taken;
    if (counts_ticks(suffix))
        TRY(upload_period(upload, &profile->period));
    if (counts_ticks(suffix) && !profile->period) { // there is no telling how long a tick is
        TRY(counts_scale(profile, 0, 1, "samples", "count"));
        return profile_list_take(&upload->profiles, suffix->name, taken);
    }
    TRY(counts_scale(profile, 0, MAX(profile->period, 1), suffix->sample_type, suffix->unit));
    return add_values(upload, suffix, taken);
}

// Leaves the content empty if there is nothing to store.
static struct pyro_error *prepare(struct upload *upload, const struct http_request *request,
                                  const struct app_suffix **suffix)
{
    *suffix = app_suffix_cut(upload->name.app);
    if (upload_is_form(request)) // as lines, its boundaries and headers would pass for stacks
        return error_new(PYRO_ERROR_CORRUPT, "it is in a form; send the file as the whole body");
    if (*app_name_get(&upload->name, "profile_id")) // one span's copy of what also comes in bulk
        return NULL;
    TRY(upload_name_service(upload));
    return upload_add_content(upload, request->body.data, request->body.len);
}

static struct pyro_error *read_counts(struct upload *upload, const struct http_request *request,
                                      struct pyro_error *(*read)(const void *, size_t,
                                                                 struct pyro_profile **))
{
    const struct app_suffix *suffix;
    TRY(prepare(upload, request, &suffix));
    if (!upload->content.len)
        return NULL;
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(read(upload->content.data, upload->content.len, &profile));
    return add_counts(upload, suffix, &profile);
}

struct pyro_error *upload_read_lines(struct upload *upload, const struct http_request *request)
{
    return read_counts(upload, request, lines_read);
}

struct pyro_error *upload_read_trie(struct upload *upload, const struct http_request *request)
{
    return read_counts(upload, request, trie_read);
}

struct pyro_error *upload_read_tree(struct upload *upload, const struct http_request *request)
{
    return read_counts(upload, request, tree_read);
}

// Pyroscope passes over a line with no space, and scripts rely on that. So do we, unless that would
// leave nothing: then the body is not folded text at all.
static struct pyro_error *read_lines_with_counts(struct upload *upload, struct pyro_profile **out)
{
    AUTO(buf_deinit) struct buf decoded = {0}, kept = {0};
    struct text whole;
    TRY(text_decode(upload->content.data, upload->content.len, &decoded, &whole));
    bool kept_any = false;
    size_t number = 1;
    for (struct text rest = whole; rest.len; number++) {
        struct text line = text_take_line(&rest);
        bool has_space = memchr(line.data, ' ', line.len) || memchr(line.data, '\t', line.len);
        bool is_stack = text_trim(line).len && *line.data != '#' && !text_starts_with(line, "// ");
        if (has_space)
            buf_append(&kept, line.data, line.len);
        else if (is_stack && !upload->uncounted_lines++)
            upload->first_uncounted_line = number;
        kept_any |= has_space && is_stack;
        buf_u8(&kept, '\n'); // so that messages give the right line
    }
    TRY(buf_error(&kept));
    return kept_any ? folded_read(kept.data, kept.len, out)
                    : folded_read(whole.data, whole.len, out);
}

// Folded is what a body is taken for when the URL names no format, or one that we do not know.
static struct pyro_error *suggest_format(struct pyro_error *error, const struct buf *content)
{
    if (!error || pyro_error_code(error) != PYRO_ERROR_CORRUPT)
        return error;
    static const char *const parameters[] = {
        [PROFILE_FORMAT_PPROF] = "pprof",
        [PROFILE_FORMAT_JFR] = "jfr",
        [PROFILE_FORMAT_TREE] = "tree",
        [PROFILE_FORMAT_TRIE] = "trie",
        [PROFILE_FORMAT_SPEEDSCOPE] = "speedscope",
    };
    enum profile_format format = PROFILE_FORMAT_FOLDED;
    pyro_error_destroy(format_detect(content->data, content->len, NULL, &format));
    if (format == PROFILE_FORMAT_FOLDED)
        return error;
    if (format < ARRAY_LEN(parameters) && parameters[format])
        return error_advise(error, "or if it is %s, add format=%s", parameters[format],
                            parameters[format]);
    return error_advise(error, "or if it is in another format, use `pyrometer upload`");
}

struct pyro_error *upload_read_folded(struct upload *upload, const struct http_request *request)
{
    const struct app_suffix *suffix;
    TRY(prepare(upload, request, &suffix));
    if (!upload->content.len)
        return NULL;
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(suggest_format(read_lines_with_counts(upload, &profile), &upload->content));
    return add_counts(upload, suffix, &profile);
}

// The file knows its units, so a suffix holds only for the profiles that it fits.
static const struct app_suffix *suffix_for(const struct app_suffix *given, const char *otherwise)
{
    const struct app_suffix *fallback = app_suffix_find(otherwise);
    return given && !strcmp(given->unit, fallback->unit) ? given : fallback;
}

struct pyro_error *upload_read_speedscope(struct upload *upload, const struct http_request *request)
{
    size_t full_len = strlen(upload->name.app);
    const struct app_suffix *suffix;
    TRY(prepare(upload, request, &suffix));
    if (!upload->content.len)
        return NULL;
    const struct app_suffix *given = strlen(upload->name.app) < full_len ? suffix : NULL;
    AUTO(speedscope_parts_deinit) struct speedscope_parts parts = {0};
    TRY(speedscope_read_parts(upload->content.data, upload->content.len, &parts));

    // Several profiles are threads side by side, and Pyroscope takes those for wall time.
    const char *kind_of_time = parts.distinct > 1 ? "wall" : "cpu";
    if (parts.time)
        TRY(add_values(upload, suffix_for(given, kind_of_time), &parts.time));
    if (parts.space)
        TRY(add_values(upload, suffix_for(given, "bytes"), &parts.space));
    return parts.counts ? add_counts(upload, suffix, &parts.counts) : NULL;
}
