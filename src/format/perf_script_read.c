#include <ctype.h>
#include <stdio.h>

#include "base/clock.h"
#include "format/bounds.h"
#include "format/perf_script.h"

#define MOST_COLUMNS 64
#define CAPTURED_ON "# captured on"

struct perf_reader {
    struct pyro_profile *profile;
    int64_t first_ns, last_ns, captured_ns;
    struct buf name;

    // The sample that is being read.
    bool is_open, is_wanted;
    struct perf_heading heading;
    VEC(uint32_t) frames; // leaf first
};

static void perf_reader_deinit(struct perf_reader *r)
{
    profile_destroy(r->profile);
    buf_deinit(&r->name);
    vec_deinit(&r->frames);
}

// Lines that --show-mmap-events and its like add.
static bool is_sample(const struct perf_heading *heading)
{
    return !text_starts_with(heading->event, "PERF_RECORD_");
}

// Makes "cycles" of "cpu_core/cycles/P" and "cycles:ppp", and "sched_sched_switch" of
// "sched:sched_switch": a type ID can hold no colon.
static const char *type_of_event(struct text event, struct buf *name)
{
    const char *slash = memchr(event.data, '/', event.len);
    const char *last = memrchr(event.data, slash ? '/' : ':', event.len);
    size_t at = last ? (size_t)(last - event.data) : event.len;
    if (last && text_span(text_after(event, at + 1), "ukhpPGHISDWe") == event.len - at - 1)
        event.len = at;
    if (slash && slash != last)
        event = text_after(event, (size_t)(slash - event.data) + 1);
    if (text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock"))
        return "cpu";
    name->len = 0;
    for (size_t i = 0; i < event.len; i++)
        buf_u8(name, isalnum((unsigned char)event.data[i]) ? (uint8_t)event.data[i] : '_');
    return buf_str(name);
}

// Returns 0 for a sample that only counts.
static size_t column_of(struct perf_reader *r, const struct perf_heading *heading)
{
    const char *type = type_of_event(heading->event, &r->name);
    bool is_time = !strcmp(type, "cpu");
    if (!*type || (is_time && !heading->period))
        return 0;
    uint32_t id = profile_add_string(r->profile, type);
    for (size_t column = 0; column < r->profile->types.len; column++)
        if (r->profile->types.items[column].type == id)
            return column;
    profile_add_type(r->profile, type, is_time ? "nanoseconds" : "count");
    return r->profile->types.len - 1;
}

enum line_kind {
    LINE_IGNORED,
    LINE_HEADING,
    LINE_FRAME,
    LINE_UNKNOWN
};

// What -F +srcline puts under a frame: "  main.c:12", "  ??:0" or "  libc.so.6[2724a]".
static bool is_source_line(struct text text)
{
    if (text_ends_with(text, " (inlined)"))
        text.len -= strlen(" (inlined)");
    const char *colon = memrchr(text.data, ':', text.len);
    if (colon && text_is_made_of(text_after(text, (size_t)(colon - text.data) + 1), DIGITS "?"))
        return true;
    return text_ends_with(text, "]") && text_find(text, "[");
}

// Indentation cannot be relied on: without call graphs it is the headings that have it.
static enum line_kind parse_line(struct text line, struct perf_heading *heading,
                                 struct perf_frame *frame)
{
    struct text text = text_trim(line);
    if (!text.len || text_starts_with(text, "# ") || text_starts_with(text, "// ") ||
        text_starts_with(text, "```"))
        return LINE_IGNORED;
    bool is_frame = perf_parse_frame(text, frame);
    bool is_indented = text.data != line.data;
    if (perf_parse_heading(text, heading) &&
        (heading->has_time || !is_frame || line.data[0] != '\t'))
        return LINE_HEADING;
    if (is_frame)
        return LINE_FRAME;
    return text.data[0] == '#' || (is_indented && is_source_line(text)) ? LINE_IGNORED
                                                                        : LINE_UNKNOWN;
}

// A profile needs all its columns before its first sample.
static struct pyro_error *add_columns(struct perf_reader *r, struct text rest)
{
    profile_add_type(r->profile, "samples", "count");
    for (size_t number = 1; rest.len && !r->profile->failed; number++) {
        struct perf_heading heading;
        struct perf_frame frame;
        if (parse_line(text_take_line(&rest), &heading, &frame) == LINE_HEADING &&
            is_sample(&heading))
            column_of(r, &heading);
        if (r->profile->types.len > MOST_COLUMNS)
            return error_new(PYRO_ERROR_LIMIT, "line %zu: more than %d kinds of event", number,
                             MOST_COLUMNS - 1);
    }
    return profile_error(r->profile);
}

// Code without a symbol is named after its file, as "[libz.so.1]".
static struct pyro_error *push_frame(struct perf_reader *r, struct perf_frame frame)
{
    struct pyro_profile *profile = r->profile;
    if (text_equals(frame.file, FRAME_UNKNOWN) || text_equals(frame.file, "inlined"))
        frame.file.len = 0;
    if (!frame.symbol.len || text_equals(frame.symbol, FRAME_UNKNOWN)) {
        const char *slash = memrchr(frame.file.data, '/', frame.file.len);
        struct text base =
            text_after(frame.file, slash ? (size_t)(slash - frame.file.data) + 1 : 0);
        bool needs_brackets = !text_starts_with(base, "[");
        r->name.len = 0;
        buf_puts(&r->name, needs_brackets ? "[" : "");
        buf_append(&r->name, base.data, base.len);
        buf_puts(&r->name, needs_brackets ? "]" : "");
        frame.symbol = text_of(base.len ? buf_str(&r->name) : FRAME_UNKNOWN);
    }
    struct function function = {profile_add_text(profile, frame.symbol.data, frame.symbol.len)};
    struct mapping mapping = {.file = profile_add_text(profile, frame.file.data, frame.file.len)};
    struct line line = {profile_add_function(profile, function)};
    uint32_t location =
        profile_add_location(profile, profile_add_mapping(profile, mapping), 0, &line, 1);
    return vec_push(&r->frames, location) ? NULL : error_no_memory();
}

static struct pyro_error *close_sample(struct perf_reader *r)
{
    if (!r->is_wanted)
        return NULL;
    struct perf_frame frame;
    if (!r->frames.len && perf_parse_frame(r->heading.rest, &frame))
        TRY(push_frame(r, frame));
    if (r->heading.thread.len)
        TRY(push_frame(r, (struct perf_frame){r->heading.thread, text_of("")}));
    int64_t values[MOST_COLUMNS] = {0};
    values[column_of(r, &r->heading)] = r->heading.period ?: 1;
    values[0] = 1;
    profile_add_sample(r->profile, profile_add_stack(r->profile, r->frames.items, r->frames.len), 0,
                       values);
    return buf_error(&r->name);
}

static struct pyro_error *open_sample(struct perf_reader *r, const struct perf_heading *heading)
{
    TRY(close_sample(r));
    r->heading = *heading;
    r->is_open = true;
    r->is_wanted = is_sample(heading);
    r->frames.len = 0;
    if (r->is_wanted && heading->has_time) {
        r->first_ns = MIN(r->first_ns, heading->time_ns);
        r->last_ns = MAX(r->last_ns, heading->time_ns);
    }
    return NULL;
}

// Reads "# captured on : Wed Aug 15 16:01:24 2018", which perf prints in the local time zone.
static int64_t parse_captured_on(struct text line)
{
    char date[64];
    snprintf(date, sizeof date, "%.*s", (int)MIN(line.len, sizeof date), line.data);
    struct tm parts = {.tm_isdst = -1};
    if (!strptime(date, CAPTURED_ON " : %a %b %d %T %Y", &parts))
        return 0;
    int64_t seconds = mktime(&parts);
    return seconds > 0 && seconds < INT64_MAX / NS_PER_SEC ? seconds * NS_PER_SEC : 0;
}

static struct pyro_error *read_line(struct perf_reader *r, struct text line)
{
    struct perf_heading heading;
    struct perf_frame frame;
    enum line_kind kind = parse_line(line, &heading, &frame);
    if (kind == LINE_HEADING)
        return open_sample(r, &heading);
    if (kind == LINE_FRAME && r->is_open)
        return push_frame(r, frame);
    line = text_trim(line);
    if (kind != LINE_IGNORED)
        return corrupt("\"%.*s\" is not a sample's heading%s", text_shown_len(line), line.data,
                       r->is_open ? " or a frame" : "");
    if (!r->captured_ns && text_starts_with(line, CAPTURED_ON))
        r->captured_ns = parse_captured_on(line);
    return NULL;
}

static void describe(struct perf_reader *r)
{
    struct pyro_profile *profile = r->profile;
    profile->duration_ns = r->last_ns > r->first_ns ? r->last_ns - r->first_ns : 0;
    if (r->last_ns && is_wall_clock_time(r->first_ns)) // perf record -k CLOCK_REALTIME
        profile->time_ns = r->first_ns;
    else if (r->captured_ns) // when the file was last written
        profile->time_ns = MAX(r->captured_ns - profile->duration_ns, 0);
    // Samples of different events do not add up to anything.
    profile->default_type = profile->types.items[profile->types.len > 2].type;
    if (profile->types.len > 1)
        profile->period_type = profile->types.items[1];
}

struct pyro_error *perf_script_read(const void *data, size_t len, struct pyro_profile **out)
{
    AUTO(buf_deinit) struct buf storage = {0};
    struct text rest;
    TRY(text_decode(data, len, &storage, &rest));
    AUTO(perf_reader_deinit) struct perf_reader reader = {.first_ns = INT64_MAX};
    TRY(profile_create(&reader.profile));
    TRY(add_columns(&reader, rest));
    for (size_t line = 1; rest.len; line++)
        TRY(error_wrap(read_line(&reader, text_take_line(&rest)), "line %zu", line));
    TRY(close_sample(&reader));
    describe(&reader);
    TRY(profile_error(reader.profile));
    *out = TAKE(reader.profile);
    return NULL;
}
