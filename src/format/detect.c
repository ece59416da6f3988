#include "format/detect.h"

#include "format/otlp.h"
#include "format/perf_script.h"
#include "format/text.h"
#include "format/tree.h"

#define GIVE_A_PROFILE "give a profile, such as a pprof, folded, JFR or speedscope file"

static struct pyro_error *unsupported(const char *what, const char *remedy)
{
    return error_new(PYRO_ERROR_UNSUPPORTED, "%s cannot be read; %s", what, remedy);
}

static struct pyro_error *check_magic(struct text bytes)
{
    static const struct {
        const char *magic;
        size_t len;
        const char *what, *remedy;
    } known[] = {
        {"PERFILE2", 8, "a perf.data file", "give the output of \"perf script\""},
        {"\177ELF", 4, "a program", GIVE_A_PROFILE ", or profile it with \"pyrometer record\""},
        {"\x1f\x8b", 2, "gzip inside gzip", "unpack it once first"},
        {"PK\3\4", 4, "a zip archive", "unpack it first"},
        {"\x28\xb5\x2f\xfd", 4, "zstd data", "unpack it first"},
        {"\3757zXZ", 5, "xz data", "unpack it first"},
    };
    for (size_t i = 0; i < ARRAY_LEN(known); i++)
        if (bytes.len >= known[i].len && !memcmp(bytes.data, known[i].magic, known[i].len))
            return unsupported(known[i].what, known[i].remedy);
    return NULL;
}

// A bracket alone says nothing: folded stacks may begin with "{main}" or "[unknown]".
static bool opens_with(struct text text, const char *bracket, const char *next)
{
    return text_starts_with(text, bracket) &&
           text_starts_with(text_trim(text_after(text, 1)), next);
}

// Comments, and the fence around text that was pasted from Markdown.
static bool is_remark(struct text line)
{
    return text_starts_with(line, "#") || text_starts_with(line, "//") ||
           text_starts_with(line, "```");
}

// Takes lines off `rest` up to the first that is neither blank nor a remark.
static struct text take_data_line(struct text *rest)
{
    while (rest->len) {
        struct text line = text_trim(text_take_line(rest));
        if (line.len && !is_remark(line))
            return line;
    }
    return *rest;
}

// A frame could have a key's name, but is not followed by a colon.
static bool has_key(struct text text, const char *quoted)
{
    for (const char *found; (found = text_find(text, quoted));) {
        text = text_after(text, (size_t)(found - text.data) + strlen(quoted));
        if (text_starts_with(text_after(text, text_span(text, " \t\r\n")), ":"))
            return true;
    }
    return false;
}

static struct pyro_error *detect_json(struct text text, enum profile_format *out)
{
    if (has_key(text, "\"resourceProfiles\"") || has_key(text, "\"resource_profiles\""))
        *out = PROFILE_FORMAT_OTLP;
    else if (has_key(text, "\"flamebearer\""))
        *out = PROFILE_FORMAT_FLAMEBEARER;
    else if (has_key(text, "\"traceEvents\""))
        return unsupported("a browser's trace", "save its JavaScript profile as a .cpuprofile");
    else if (has_key(text, "\"selfSize\""))
        return unsupported("a V8 .heapprofile", GIVE_A_PROFILE);
    else if (has_key(text, "\"functionName\""))
        *out = PROFILE_FORMAT_CPUPROFILE;
    else if (has_key(text, "\"profiles\"") || text_find(text, "speedscope"))
        *out = PROFILE_FORMAT_SPEEDSCOPE;
    else
        return unsupported("JSON of an unknown kind", GIVE_A_PROFILE);
    return NULL;
}

static bool is_perf_frame(struct text text)
{
    struct perf_frame frame;
    return perf_parse_frame(text, &frame) && frame.file.len;
}

// A heading without a time could be a folded stack, unless a frame follows it. A few lines are
// looked at, so that stray ones at the top get perf's reader, which refuses them.
static bool is_perf_script(struct text rest)
{
    for (int i = 0; i < 8; i++) {
        struct text line = take_data_line(&rest), next = rest;
        struct perf_heading heading;
        if (!perf_parse_heading(line, &heading) || text_find(heading.thread, ";"))
            continue;
        if (heading.has_time || is_perf_frame(heading.rest) || is_perf_frame(take_data_line(&next)))
            return true;
    }
    return false;
}

static struct pyro_error *detect_text(struct text text, enum profile_format *out)
{
    if (!text.len)
        return error_new(PYRO_ERROR_CORRUPT, "it is empty; " GIVE_A_PROFILE);
    struct text rest = text, line = take_data_line(&rest);
    // From the first line that is no comment to the end.
    text = text_after(text, (size_t)(line.data - text.data));
    if (opens_with(text, "{", "\"") || opens_with(text, "{", "}"))
        return detect_json(text, out);
    if (opens_with(text, "[", "{"))
        return unsupported("JSON of an unknown kind", GIVE_A_PROFILE);
    if (opens_with(text, "<", "?xml") || opens_with(text, "<", "!") ||
        opens_with(text, "<", "svg "))
        return unsupported("a picture or a web page", GIVE_A_PROFILE);
    *out = is_perf_script(text) ? PROFILE_FORMAT_PERF_SCRIPT : PROFILE_FORMAT_FOLDED;
    return NULL;
}

static struct pyro_error *detect_tree(struct text bytes, const struct log *log,
                                      enum profile_format *out)
{
    enum tree_guess guess = tree_guess(bytes.data, bytes.len);
    if (guess == TREE_OR_TRIE)
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "it could be a tree or a trie; say which with --input-format");
    if (guess == LIKELY_TREE)
        log_warn(log, "reading the input as a tree; if it is a trie, add --input-format trie");
    *out = guess == IS_TRIE ? PROFILE_FORMAT_TRIE : PROFILE_FORMAT_TREE;
    return NULL;
}

static struct pyro_error *detect_binary(struct text bytes, const struct log *log,
                                        enum profile_format *out)
{
    if (!bytes.data[0]) // the length of the root's name; no protobuf field starts so
        return detect_tree(bytes, log, out);
    if (bytes.len >= 4 && !memcmp(bytes.data, "FLR", 4))
        *out = PROFILE_FORMAT_JFR;
    else // neither has a magic number
        *out = otlp_detect(bytes.data, bytes.len) ? PROFILE_FORMAT_OTLP : PROFILE_FORMAT_PPROF;
    return NULL;
}

struct pyro_error *format_detect(const void *data, size_t len, const struct log *log,
                                 enum profile_format *out)
{
    struct text bytes = {data, len};
    TRY(check_magic(bytes));
    if (!text_detect(data, len))
        return detect_binary(bytes, log, out);
    AUTO(buf_deinit) struct buf storage = {0};
    struct text text;
    TRY(text_decode(data, len, &storage, &text));
    return detect_text(text_trim(text), out);
}
