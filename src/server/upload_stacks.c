// Formats that carry only stacks and counts, so that the URL must tell what was counted.
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "format/folded.h"
#include "format/text.h"
#include "server/upload.h"

#define DEFAULT_SAMPLE_RATE 100

struct suffix {
    const char *text;
    const char *name, *sample_type, *unit;
    bool counts_ticks; // of a timer that runs at the sample rate
};

// The first is the default.
static const struct suffix suffixes[] = {
    {"cpu", "process_cpu", "cpu", "nanoseconds", true},
    {"itimer", "process_cpu", "cpu", "nanoseconds", true},
    {"wall", "wall", "wall", "nanoseconds", true},
    {"seconds", "wall", "wall", "nanoseconds", true},
    {"milliseconds", "wall", "wall", "nanoseconds", true},
    {"microseconds", "wall", "wall", "nanoseconds", true},
    {"nanoseconds", "wall", "wall", "nanoseconds", true},
    {"inuse_objects", "memory", "inuse_objects", "count"},
    {"alloc_objects", "memory", "alloc_objects", "count"},
    {"alloc_in_new_tlab_objects", "memory", "alloc_in_new_tlab_objects", "count"},
    {"alloc_outside_tlab_objects", "memory", "alloc_outside_tlab_objects", "count"},
    {"live", "memory", "live", "count"},
    {"inuse_space", "memory", "inuse_space", "bytes"},
    {"alloc_space", "memory", "alloc_space", "bytes"},
    {"alloc_in_new_tlab_bytes", "memory", "alloc_in_new_tlab_bytes", "bytes"},
    {"alloc_outside_tlab_bytes", "memory", "alloc_outside_tlab_bytes", "bytes"},
    {"bytes", "memory", "samples", "bytes"},
    {"goroutines", "goroutine", "goroutines", "count"},
    {"mutex_count", "mutex", "contentions", "count"},
    {"mutex_duration", "mutex", "delay", "nanoseconds"},
    {"block_count", "block", "contentions", "count"},
    {"lock_count", "block", "contentions", "count"},
    {"block_duration", "block", "delay", "nanoseconds"},
    {"lock_duration", "block", "delay", "nanoseconds"},
    {"exceptions", "exceptions", "samples", "count"},
};

// A suffix that we do not know stays, as part of a name such as "my.app".
static const struct suffix *cut_suffix(char *app)
{
    char *dot = strrchr(app, '.');
    for (size_t i = 0; dot && dot > app && i < ARRAY_LEN(suffixes); i++) {
        if (!strcmp(dot + 1, suffixes[i].text)) {
            *dot = '\0';
            return &suffixes[i];
        }
    }
    return &suffixes[0];
}

static int64_t sample_rate_of(const struct http_request *request)
{
    const char *text = http_param(request, "sampleRate", "");
    char *end;
    int64_t rate = strtoll(text, &end, 10);
    return end == text || *end || rate < 0 ? DEFAULT_SAMPLE_RATE : rate;
}

static struct value_type value_type_of(struct pyro_profile *profile, const char *type,
                                       const char *unit)
{
    return (struct value_type){profile_add_string(profile, type),
                               profile_add_string(profile, unit)};
}

static struct pyro_error *turn_ticks_into_time(struct pyro_profile *profile, int64_t rate)
{
    if (rate > NS_PER_SEC)
        return error_new(PYRO_ERROR_INVALID, "sampleRate is over 1000000000; give it in Hz");
    profile->period = NS_PER_SEC / rate;
    profile->period_type = value_type_of(profile, "cpu", "nanoseconds");
    vec_each (value, &profile->values)
        if (__builtin_mul_overflow(*value, profile->period, value))
            return error_new(PYRO_ERROR_INVALID,
                             "a count is too large for samples at %" PRId64 " Hz; check sampleRate",
                             rate);
    return NULL;
}

static struct pyro_error *set_type(struct pyro_profile *profile, const struct suffix *suffix,
                                   int64_t rate)
{
    if (suffix->counts_ticks && !rate) // there is no telling how long a tick is
        return NULL;
    profile->types.items[0] = value_type_of(profile, suffix->sample_type, suffix->unit);
    if (suffix->counts_ticks)
        TRY(turn_ticks_into_time(profile, rate));
    return profile_error(profile);
}

// Pyroscope passes over a line with no space. So do we, unless that would leave nothing: then the
// body is not folded text at all.
static struct pyro_error *read_lines_with_counts(const struct buf *content,
                                                 struct pyro_profile **out)
{
    AUTO(buf_deinit) struct buf decoded = {0}, kept = {0};
    struct text whole;
    TRY(text_decode(content->data, content->len, &decoded, &whole));
    bool kept_any = false;
    for (struct text rest = whole; rest.len;) {
        struct text line = text_take_line(&rest);
        if (memchr(line.data, ' ', line.len) || memchr(line.data, '\t', line.len)) {
            buf_append(&kept, line.data, line.len);
            kept_any = true;
        }
        buf_u8(&kept, '\n'); // so that messages give the right line
    }
    TRY(buf_error(&kept));
    return kept_any ? folded_read(kept.data, kept.len, out)
                    : folded_read(whole.data, whole.len, out);
}

struct pyro_error *upload_read_folded(struct upload *upload, const struct http_request *request)
{
    struct app_name *name = &upload->name;
    if (*app_name_get(name, "profile_id")) // one span's copy of samples that also come in bulk
        return NULL;
    const struct suffix *suffix = cut_suffix(name->app);
    TRY(app_name_set(name, LABEL_NAME, suffix->name));
    TRY(app_name_set(name, *app_name_get(name, LABEL_SERVICE) ? "app_name" : LABEL_SERVICE,
                     name->app));

    struct buf *content = &upload->content;
    TRY(upload_inflate(request->body.data, request->body.len, upload->max_decoded_bytes, content));
    TRY(read_lines_with_counts(content, &upload->profile));
    int64_t rate = sample_rate_of(request);
    TRY(set_type(upload->profile, suffix, rate));

    // The same text as alloc_objects and as inuse_objects is not a retry, though the labels match.
    buf_printf(content, "\n%s %" PRId64, suffix->text, rate);
    return buf_error(content);
}
