// POST /ingest: one profile, described by the URL's parameters.
#include <string.h>

#include "base/clock.h"
#include "server/route.h"
#include "server/time_param.h"
#include "server/upload.h"
#include "store/store.h"

struct ingest_format {
    const char *name;
    const char *parameter, *media_type; // either selects it

    /** NULL if we cannot read it. */
    struct pyro_error *(*read)(struct upload *upload, const struct http_request *request);
    int invalid_status; // for a profile that is readable but breaks a rule
};

static const struct ingest_format *format_of(const struct http_request *request)
{
    // The first match wins.
    static const struct ingest_format formats[] = {
        {"trie", "trie", "binary/octet-stream+trie"},
        {"tree", "tree", "binary/octet-stream+tree"},
        {"lines", "lines"},
        {"JFR", "jfr"},
        {"pprof", "pprof", NULL, upload_read_pprof, 422},
        {"speedscope", "speedscope"},
        {"pprof", NULL, "multipart/form-data", upload_read_pprof_form, 422},
    };
    static const struct ingest_format folded = {"folded", NULL, NULL, upload_read_folded, 400};
    const char *asked = http_param(request, "format", "");
    for (const struct ingest_format *f = formats; f < formats + ARRAY_LEN(formats); f++)
        if ((f->parameter && !strcmp(asked, f->parameter)) ||
            (f->media_type && http_has_type(request, f->media_type)))
            return f;
    return &folded;
}

static void upload_deinit(struct upload *upload)
{
    app_name_deinit(&upload->name);
    profile_destroy(upload->profile);
    buf_deinit(&upload->content);
}

static struct pyro_error *read_parameters(struct upload *upload, const struct http_request *request)
{
    const char *from = http_param(request, "from", NULL);
    upload->time_ns = from ? time_param_parse(from, clock_wall_ns()) : 0;
    upload->spy = http_param(request, "spyName", "unknown");
    TRY(app_name_parse(http_param(request, "name", ""), &upload->name));
    if (*app_name_get(&upload->name, "pyroscope_spy"))
        return NULL;
    return app_name_set(&upload->name, "pyroscope_spy", upload->spy);
}

static struct pyro_error *read_upload(struct upload *upload, const struct ingest_format *format,
                                      struct http_request *request)
{
    TRY(read_parameters(upload, request));
    TRY(http_decode_body(request, upload->max_decoded_bytes));
    return error_wrap(format->read(upload, request), "reading the %s profile", format->name);
}

static struct pyro_error *store_upload(struct store *store, const char *tenant,
                                       const struct upload *upload)
{
    if (!upload->profile || !profile_sample_count(upload->profile))
        return NULL;
    struct store_upload stored = {.labels = app_name_labels(&upload->name),
                                  .profile = upload->profile,
                                  .time_ns = upload->time_ns,
                                  .body = upload->content.data,
                                  .body_len = upload->content.len};
    return store_write(store, tenant, &stored, 1);
}

static int status_of_unread(const struct pyro_error *error)
{
    switch (pyro_error_code(error)) {
    case PYRO_ERROR_CORRUPT:
        return 422;
    case PYRO_ERROR_LIMIT:
        return 413;
    case PYRO_ERROR_UNSUPPORTED:
        return 415;
    default:
        return http_status_of(error);
    }
}

static void ingest(struct server *server, struct http_request *request,
                   struct http_response *response)
{
    const struct ingest_format *format = format_of(request);
    if (!format->read) {
        http_fail(response, 415, "the %s format is not supported; send folded or pprof",
                  format->name);
        return;
    }
    AUTO(upload_deinit) struct upload upload = {.max_decoded_bytes = server->max_decoded_bytes};
    struct pyro_error *error = read_upload(&upload, format, request);
    if (error) {
        http_fail_as(response, status_of_unread(error), error);
        return;
    }
    error = store_upload(server->store, request->tenant, &upload);
    if (error && http_status_of(error) == 400)
        http_fail_as(response, format->invalid_status, error);
    else
        http_fail_with(response, error);
}

const struct route ingest_routes[] = {
    {"POST", "/ingest", HTTP_LANE_WRITE, ingest},
    {"POST", "/pyroscope/ingest", HTTP_LANE_WRITE, ingest},
    {0},
};
