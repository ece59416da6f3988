#include "format/format.h"

#include <string.h>
#include <strings.h>

#include "format/folded.h"
#include "format/gzip.h"
#include "format/page_data.h"
#include "format/pprof.h"
#include "format/speedscope.h"
#include "format/tree.h"
#include "profile/value_text.h"

static const struct {
    const char *ending;
    enum profile_format format;
} endings[] = {
    {".svg", PROFILE_FORMAT_SVG},       {".html", PROFILE_FORMAT_HTML},
    {".pb.gz", PROFILE_FORMAT_PPROF},   {".pprof", PROFILE_FORMAT_PPROF},
    {".folded", PROFILE_FORMAT_FOLDED}, {".collapsed", PROFILE_FORMAT_FOLDED},
    {".txt", PROFILE_FORMAT_FOLDED},    {".speedscope.json", PROFILE_FORMAT_SPEEDSCOPE},
};

static bool ends_with(const char *path, const char *ending)
{
    size_t len = strlen(path);
    return len >= strlen(ending) && !strcasecmp(path + len - strlen(ending), ending);
}

size_t format_ending_len(const char *path)
{
    for (size_t i = 0; i < ARRAY_LEN(endings); i++)
        if (ends_with(path, endings[i].ending))
            return strlen(endings[i].ending);
    return 0;
}

struct pyro_error *format_of_path(const char *path, enum profile_format *out)
{
    AUTO(buf_deinit) struct buf known = {0};
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        const char *ending = endings[i].ending;
        if (ends_with(path, ending)) {
            *out = endings[i].format;
            return NULL;
        }
        buf_printf(&known, "%s%s", !i ? "" : i + 1 < ARRAY_LEN(endings) ? ", " : " or ", ending);
    }
    return error_new(PYRO_ERROR_INVALID, "the name \"%s\" does not tell the format; end it with %s",
                     path, buf_str(&known));
}

struct pyro_error *format_pick_column(const struct pyro_profile *profile, const char *sample_type,
                                      size_t *column)
{
    TRY(profile_find_column(profile, sample_type, column));
    if (sample_type || profile->default_type)
        return NULL;
    // Some profilers list every type that they know, and fill only one.
    for (size_t candidate = profile->types.len; candidate-- > 0;) {
        if (profile_total(profile, candidate)) {
            *column = candidate;
            break;
        }
    }
    return NULL;
}

// pprof holds every column, so the one that was asked for becomes the one that viewers show first.
static struct pyro_error *write_pprof(const struct pyro_profile *profile, size_t column,
                                      bool asked_for, struct buf *out)
{
    struct pyro_profile view = *profile;
    if (asked_for || column != profile_default_column(profile))
        view.default_type = profile->types.items[column].type;
    AUTO(buf_deinit) struct buf message = {0};
    TRY(pprof_write(&view, &message));
    return gzip_compress(message.data, message.len, out);
}

static void flame_graph_deinit(struct flame_graph *graph)
{
    call_tree_deinit(&graph->tree);
}

struct pyro_error *format_write(const struct pyro_profile *profile, enum profile_format format,
                                const struct write_options *options, struct buf *out)
{
    const char *sample_type = options ? options->sample_type : NULL;
    size_t column;
    TRY(format_pick_column(profile, sample_type, &column));
    if (format == PROFILE_FORMAT_PPROF)
        return write_pprof(profile, column, sample_type != NULL, out);
    if (format == PROFILE_FORMAT_FOLDED)
        return folded_write(profile, column, out);
    const char *unit = profile_string(profile, profile->types.items[column].unit);
    if ((format == PROFILE_FORMAT_TREE || format == PROFILE_FORMAT_TRIE) &&
        !strcmp(unit, UNIT_MILLIONTHS))
        return error_new(
            PYRO_ERROR_INVALID,
            "a tree or a trie holds no fractions; scale all counts up to whole numbers");
    if (format == PROFILE_FORMAT_TRIE)
        return trie_write(profile, column, out);
    const char *title = options && options->title ? options->title : "Flame graph";
    if (format == PROFILE_FORMAT_HTML)
        return html_write(profile, column, title, out);

    AUTO(flame_graph_deinit)
    struct flame_graph graph = {
        .title = title,
        .sample_type = profile_string(profile, profile->types.items[column].type),
        .unit = unit,
        .duration_ns = profile->duration_ns,
    };
    TRY(call_tree_of_profile(&graph.tree, profile, column));
    if (format == PROFILE_FORMAT_TREE)
        return tree_write(&graph.tree, out);
    return format == PROFILE_FORMAT_SVG ? svg_write(&graph, out) : speedscope_write(&graph, out);
}
