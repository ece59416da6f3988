// Picks the reader for some bytes, and says what to do when it fails.
#include <string.h>

#include "format/bounds.h"
#include "format/cpuprofile.h"
#include "format/detect.h"
#include "format/flamebearer.h"
#include "format/folded.h"
#include "format/gzip.h"
#include "format/jfr.h"
#include "format/otlp.h"
#include "format/perf_script.h"
#include "format/pprof.h"
#include "format/speedscope.h"
#include "format/tree.h"

static const struct readable {
    enum profile_format format;
    const char *name;
    /** Set where machines write the format, so that the remedy for a bad file is not to edit it. */
    const char *title;
    struct pyro_error *(*read)(const void *data, size_t len, struct pyro_profile **out);
} readables[] = {
    {PROFILE_FORMAT_PPROF, "pprof", "pprof", pprof_read},
    {PROFILE_FORMAT_FOLDED, "folded", NULL, folded_read},
    {PROFILE_FORMAT_LINES, "lines", NULL, lines_read},
    {PROFILE_FORMAT_TREE, "tree", "as a tree", tree_read},
    {PROFILE_FORMAT_TRIE, "trie", "as a trie", trie_read},
    {PROFILE_FORMAT_SPEEDSCOPE, "speedscope", "speedscope JSON", speedscope_read},
    {PROFILE_FORMAT_JFR, "jfr", "JFR"},
    {PROFILE_FORMAT_PERF_SCRIPT, "perf", "perf script text", perf_script_read},
    {PROFILE_FORMAT_CPUPROFILE, "cpuprofile", "as a V8 .cpuprofile", cpuprofile_read},
    {PROFILE_FORMAT_OTLP, "otlp", "OTLP", otlp_read},
    {PROFILE_FORMAT_FLAMEBEARER, "flamebearer", "flamebearer JSON", flamebearer_read},
};

struct pyro_error *format_of_name(const char *name, enum profile_format *out)
{
    AUTO(buf_deinit) struct buf known = {0};
    for (size_t i = 0; i < ARRAY_LEN(readables); i++) {
        if (!strcmp(name, readables[i].name)) {
            *out = readables[i].format;
            return NULL;
        }
        buf_printf(&known, "%s%s", i ? ", " : "", readables[i].name);
    }
    return error_new(PYRO_ERROR_INVALID, "\"%s\" is not a format; choose from %s", name,
                     buf_str(&known));
}

static struct pyro_error *blame_the_source(struct pyro_error *error, const char *title)
{
    if (!error || !title || pyro_error_code(error) == PYRO_ERROR_NO_MEMORY)
        return error;
    if (pyro_error_code(error) == PYRO_ERROR_LIMIT)
        return error_advise(error, "export a smaller profile");
    return error_advise(error_wrap(error, "not valid %s", title), "copy or export it again");
}

static struct pyro_error *inflate_if_gzipped(struct text *bytes, struct buf *storage)
{
    if (!gzip_detect(bytes->data, bytes->len))
        return NULL;
    TRY(blame_the_source(gzip_decompress(bytes->data, bytes->len, FORMAT_MAX_BYTES, storage),
                         "gzip"));
    *bytes = (struct text){(const char *)storage->data, storage->len};
    return NULL;
}

static struct pyro_error *read_jfr(struct text bytes, const struct read_options *options,
                                   profile_list *out)
{
    AUTO(buf_deinit) struct buf inflated = {0};
    struct text labels = {options->jfr_labels, options->jfr_labels_len};
    TRY(inflate_if_gzipped(&labels, &inflated));
    return jfr_read(bytes.data, bytes.len, &(struct jfr_options){0, labels.data, labels.len}, out);
}

static struct pyro_error *read_as(const struct readable *readable, struct text bytes,
                                  const struct read_options *options, profile_list *out)
{
    if (readable->format == PROFILE_FORMAT_JFR)
        return read_jfr(bytes, options, out);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(readable->read(bytes.data, bytes.len, &profile));
    return profile_list_take(out, NULL, &profile);
}

struct pyro_error *format_read_all(const void *data, size_t len, const struct read_options *options,
                                   profile_list *out, enum profile_format *format)
{
    AUTO(buf_deinit) struct buf inflated = {0};
    struct text bytes = {data, len};
    TRY(inflate_if_gzipped(&bytes, &inflated));
    *format = options->format;
    if (!*format)
        TRY(format_detect(bytes.data, bytes.len, options->log, format));
    for (const struct readable *r = readables; r < readables + ARRAY_LEN(readables); r++)
        if (r->format == *format)
            return blame_the_source(read_as(r, bytes, options, out), r->title);
    return error_new(PYRO_ERROR_UNSUPPORTED, "that format can only be written");
}

struct pyro_error *format_read(const void *data, size_t len, struct pyro_profile **out)
{
    AUTO(profile_list_deinit) profile_list profiles = {0};
    enum profile_format format;
    TRY(format_read_all(data, len, &(struct read_options){0}, &profiles, &format));
    return profile_list_join(&profiles, out);
}
