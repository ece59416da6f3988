#include "server/upload.h"

#include <string.h>

#include "base/clock.h"
#include "format/gzip.h"
#include "server/time_param.h"

struct upload_format {
    const char *name;
    upload_reader *read;
    bool is_stack_format;
    const char *parameter, *media_type; // either selects it
};

static const struct upload_format *format_of(const struct http_request *request)
{
    // The first match wins.
    static const struct upload_format formats[] = {
        {"trie", upload_read_trie, true, "trie", "binary/octet-stream+trie"},
        {"tree", upload_read_tree, true, "tree", "binary/octet-stream+tree"},
        {"lines", upload_read_lines, true, "lines"},
        {"JFR", upload_read_jfr, false, "jfr"},
        {"pprof", upload_read_pprof, false, "pprof"},
        {"speedscope", upload_read_speedscope, false, "speedscope"},
        {"pprof", upload_read_pprof, false, NULL, "multipart/form-data"},
    };
    static const struct upload_format folded = {"folded", upload_read_folded, true};
    const char *asked = http_param(request, "format", "");
    for (const struct upload_format *f = formats; f < formats + ARRAY_LEN(formats); f++)
        if ((f->parameter && !strcmp(asked, f->parameter)) ||
            (f->media_type && http_has_type(request, f->media_type)))
            return f;
    return &folded;
}

static void read_times(struct upload *upload, const struct http_request *request)
{
    const char *from = http_param(request, "from", NULL);
    const char *until = http_param(request, "until", NULL);
    int64_t now_ns = clock_wall_ns();
    upload->time_ns = from ? time_param_parse(from, now_ns) : 0;
    int64_t end_ns = until ? time_param_parse(until, now_ns) : 0;
    if (upload->time_ns > 0 && end_ns > upload->time_ns)
        upload->duration_ns = end_ns - upload->time_ns;
}

static void read_sample_rate(struct upload *upload, const struct http_request *request)
{
    const char *text = http_param(request, "sampleRate", "");
    char *end;
    int64_t rate = strtoll(text, &end, 10);
    upload->has_sample_rate = end != text && !*end && rate >= 0;
    upload->sample_rate = upload->has_sample_rate ? rate : DEFAULT_SAMPLE_RATE;
}

static struct pyro_error *read_parameters(struct upload *upload, const struct http_request *request)
{
    read_times(upload, request);
    read_sample_rate(upload, request);
    upload->spy = http_param(request, "spyName", "unknown");
    TRY(app_name_parse(http_param(request, "name", ""), &upload->name));
    if (*app_name_get(&upload->name, "pyroscope_spy"))
        return NULL;
    return app_name_set(&upload->name, "pyroscope_spy", upload->spy);
}

static struct pyro_error *name_the_limit(struct pyro_error *error, size_t limit)
{
    if (!error || pyro_error_code(error) != PYRO_ERROR_LIMIT)
        return error;
    pyro_error_destroy(error);
    return error_new(PYRO_ERROR_LIMIT,
                     "the upload is over %zu bytes once decompressed; send less at a time, or "
                     "raise --max-decoded-mib",
                     limit);
}

struct pyro_error *upload_decode_body(struct http_request *request, size_t limit)
{
    return name_the_limit(http_decode_body(request, limit), limit);
}

void upload_fail_unread(struct http_response *response, struct pyro_error *error)
{
    if (pyro_error_code(error) == PYRO_ERROR_LIMIT)
        http_fail_as(response, 413, error);
    else if (pyro_error_code(error) == PYRO_ERROR_UNSUPPORTED)
        http_fail_as(response, 415, error);
    else
        http_fail_with(response, error);
}

struct pyro_error *upload_read(struct upload *upload, struct http_request *request)
{
    const struct upload_format *format = format_of(request);
    upload->is_stack_format = format->is_stack_format;
    TRY(read_parameters(upload, request));
    TRY(upload_decode_body(request, upload->max_decoded_bytes));
    return error_wrap(format->read(upload, request), "reading the %s profile of %.200s",
                      format->name, upload->name.app);
}

struct pyro_error *upload_add(struct upload *upload, struct intake *intake)
{
    vec_each (named, &upload->profiles) {
        struct pyro_profile *profile = named->profile;
        if (!profile_sample_count(profile))
            continue;
        if (profile->duration_ns <= 0)
            profile->duration_ns = upload->duration_ns;
        TRY(app_name_set(&upload->name, LABEL_NAME, named->name));
        struct store_upload stored = {.labels = app_name_labels(&upload->name),
                                      .profile = profile,
                                      .time_ns = upload->time_ns,
                                      .body = upload->content.data,
                                      .body_len = upload->content.len};
        TRY(intake_add(intake, &stored));
    }
    return NULL;
}

void upload_deinit(struct upload *upload)
{
    app_name_deinit(&upload->name);
    profile_list_deinit(&upload->profiles);
    buf_deinit(&upload->content);
    upload_turn_end(&upload->turn);
}

static struct pyro_error *inflate_within(const void *data, size_t len, size_t room, struct buf *out)
{
    if (gzip_detect(data, len))
        return gzip_decompress(data, len, room, out);
    if (len > room)
        return error_new(PYRO_ERROR_LIMIT, "too large");
    buf_append(out, data, len);
    return buf_error(out);
}

struct pyro_error *upload_inflate(const void *data, size_t len, size_t limit, struct buf *out)
{
    return name_the_limit(inflate_within(data, len, limit - MIN(out->len, limit), out), limit);
}

struct pyro_error *upload_add_content(struct upload *upload, const void *data, size_t len)
{
    TRY(upload_inflate(data, len, upload->max_decoded_bytes, &upload->content));
    return upload_turn_take(&upload->turn, upload->content.len);
}

struct pyro_error *upload_period(const struct upload *upload, int64_t *period_ns)
{
    if (upload->sample_rate > NS_PER_SEC)
        return error_new(PYRO_ERROR_INVALID, "sampleRate is over 1000000000; give it in Hz");
    *period_ns = upload->sample_rate ? NS_PER_SEC / upload->sample_rate : 0;
    return NULL;
}

struct pyro_error *upload_name_service(struct upload *upload)
{
    struct app_name *name = &upload->name;
    return app_name_set(name, *app_name_get(name, LABEL_SERVICE) ? "app_name" : LABEL_SERVICE,
                        name->app);
}
