#include "format/detect.h"

#include <stdio.h>

#include "format/text.h"

#define GIVE_A_PROFILE "give a pprof, folded or speedscope file"
#define FOLD_PERF "fold the output of \"perf script\" with stackcollapse-perf.pl first"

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
        {"FLR\0", 4, "a JFR recording", "turn it into pprof with async-profiler's jfrconv first"},
        {"PERFILE2", 8, "a perf.data file", FOLD_PERF},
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

static bool contains(struct text text, const char *part)
{
    return memmem(text.data, text.len, part, strlen(part)) != NULL;
}

// A bracket alone says nothing: folded stacks may begin with "{main}" or "[unknown]".
static bool opens_with(struct text text, const char *bracket, const char *next)
{
    return text_starts_with(text, bracket) &&
           text_starts_with(text_trim(text_after(text, 1)), next);
}

static struct pyro_error *check_json_object(struct text text)
{
    if (contains(text, "\"profiles\"") || contains(text, "speedscope"))
        return NULL;
    if (contains(text, "\"functionName\""))
        return unsupported("a V8 .cpuprofile", "open it in speedscope and export it from there");
    return unsupported("JSON that is not a speedscope file", GIVE_A_PROFILE);
}

// Looks for the time in a sample's heading, as in "sqlite3 4242 [001] 1234.567890: 1 cycles:".
static bool is_perf_heading(struct text line)
{
    char start[256];
    snprintf(start, sizeof start, "%.*s", (int)MIN(line.len, sizeof start), line.data);
    start[strcspn(start, ";")] = '\0';
    for (const char *space = start; (space = strchr(space, ' ')); space++) {
        int point = 0, end = 0;
        sscanf(space, " %*[0-9].%n%*[0-9]:%n", &point, &end);
        if (end - point > 6)
            return true;
    }
    return false;
}

// Comments, and the fence around text that was pasted from Markdown.
static bool is_remark(struct text line)
{
    return text_starts_with(line, "#") || text_starts_with(line, "//") ||
           text_starts_with(line, "```");
}

static struct text first_data_line(struct text rest)
{
    while (rest.len) {
        struct text line = text_trim(text_take_line(&rest));
        if (line.len && !is_remark(line))
            return line;
    }
    return rest;
}

static struct pyro_error *detect_text(struct text text, enum profile_format *out)
{
    if (!text.len)
        return error_new(PYRO_ERROR_CORRUPT, "it is empty; " GIVE_A_PROFILE);
    *out = PROFILE_FORMAT_FOLDED;
    struct text line = first_data_line(text);
    // From the first line that is no comment to the end.
    text = text_after(text, (size_t)(line.data - text.data));
    if (opens_with(text, "{", "\"") || opens_with(text, "{", "}")) {
        *out = PROFILE_FORMAT_SPEEDSCOPE;
        return check_json_object(text);
    }
    if (opens_with(text, "[", "{"))
        return unsupported("JSON that is not a speedscope file", GIVE_A_PROFILE);
    if (opens_with(text, "<", "?xml") || opens_with(text, "<", "!") ||
        opens_with(text, "<", "svg "))
        return unsupported("a picture or a web page", GIVE_A_PROFILE);
    return is_perf_heading(line) ? unsupported("perf script text", FOLD_PERF) : NULL;
}

struct pyro_error *format_detect(const void *data, size_t len, enum profile_format *out)
{
    TRY(check_magic((struct text){data, len}));
    if (!text_detect(data, len)) {
        *out = PROFILE_FORMAT_PPROF; // which has no magic number
        return NULL;
    }
    AUTO(buf_deinit) struct buf storage = {0};
    struct text text;
    TRY(text_decode(data, len, &storage, &text));
    return detect_text(text_trim(text), out);
}
