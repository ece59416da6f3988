// What the page needs of us for the files that it holds. Nothing is kept between requests, and
// these routes are the page's alone.
#include "server/files.h"

#include <string.h>

#include "format/gzip.h"
#include "format/page_data.h"
#include "net/multipart.h"
#include "server/explanation.h"
#include "server/render_request.h"
#include "server/upload.h"

static struct pyro_error *blame_request(struct pyro_error *cause)
{
    AUTO(error_release) struct pyro_error *error = cause;
    if (!error || pyro_error_code(error) == PYRO_ERROR_NO_MEMORY)
        return TAKE(error);
    return error_new(PYRO_ERROR_INVALID, "%s", pyro_error_message(error));
}

struct pyro_error *server_read_file(const struct server *server, const void *data, size_t len,
                                    struct pyro_profile **out)
{
    // format_read() would inflate to its own, much higher limit.
    AUTO(buf_deinit) struct buf content = {0};
    TRY(blame_request(upload_inflate(data, len, server->max_decoded_bytes, &content)));
    if (gzip_detect(content.data, content.len))
        return error_new(PYRO_ERROR_INVALID, "it is gzipped twice");
    return blame_request(format_read(content.data, content.len, out));
}

struct pyro_error *format_of_export(const char *name, enum profile_format *out)
{
    const char *ending = strrchr(name, '.') ?: "";
    return !strcmp(ending, ".tree") || !strcmp(ending, ".trie") ? format_of_name(ending + 1, out)
                                                                : format_of_path(name, out);
}

// Without `as`, the answer is the page's data. With it, the body is what the page shows.
static struct pyro_error *convert(const struct server *server, const struct http_request *request,
                                  struct http_response *response)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(server_read_file(server, request->body.data, request->body.len, &profile));
    const char *title = http_param(request, "title", "");
    const char *name = http_param(request, "as", NULL);
    if (!name) {
        size_t column;
        TRY(blame_request(format_pick_column(profile, http_param(request, "type", NULL), &column)));
        http_add_header(response, "Content-Type", "application/json");
        return page_data_write(profile, column, title, &response->body);
    }
    enum profile_format format;
    TRY(format_of_export(name, &format));
    http_add_header(response, "Content-Type", "application/octet-stream");
    return format_write(profile, format, &(struct write_options){.title = title}, &response->body);
}

static struct pyro_error *read_part(const struct server *server, const struct form *form,
                                    const char *name, struct pyro_profile **out)
{
    const struct form_part *part = form_find(form, name);
    if (!part)
        return error_new(PYRO_ERROR_INVALID, "the form has no part \"%s\"", name);
    return error_wrap(server_read_file(server, part->data, part->len, out), "%s", name);
}

static struct pyro_error *explain(const struct server *server, const struct http_request *request,
                                  struct http_response *response)
{
    struct form form;
    double requests[SIDES];
    TRY(requests_parse(http_param(request, "requests", NULL), requests));
    TRY(blame_request(multipart_read(http_header(request, "content-type") ?: "", request->body.data,
                                     request->body.len, &form)));
    AUTO(profile_release) struct pyro_profile *before = NULL;
    AUTO(profile_release) struct pyro_profile *after = NULL;
    TRY(read_part(server, &form, "before", &before));
    TRY(read_part(server, &form, "after", &after));
    struct change change;
    TRY(blame_request(change_of_runs((struct run_list[]){{&before, 1}, {&after, 1}},
                                     http_param(request, "type", NULL), requests,
                                     &response->strings, &change)));
    Pyrometer__V1__Explanation reply;
    TRY(explanation_of(&change, &response->strings, &reply));
    http_add_header(response, "Content-Type", "application/json");
    message_write_json(&reply.base, &response->body);
    return NULL;
}

static struct pyro_error *give_file(const struct server *server, const struct http_request *request,
                                    struct http_response *response)
{
    const char *number = http_param(request, "number", "");
    size_t index = strtoul(number, NULL, 10);
    if (index >= server->file_count)
        return error_new(ERROR_ABSENT, "there is no such file; only \"pyrometer view\" has any");
    http_add_header(response, "Content-Type", "application/octet-stream");
    http_add_header(response, "Cache-Control", "no-store");
    buf_append(&response->body, server->files[index].data, server->files[index].len);
    return NULL;
}

#define DEFINE_HANDLER(name, run)                                                                  \
    static void name(struct server *server, struct http_request *request,                          \
                     struct http_response *response)                                               \
    {                                                                                              \
        response->status = 200;                                                                    \
        http_fail_with(response, run(server, request, response));                                  \
    }

DEFINE_HANDLER(serve_conversion, convert)
DEFINE_HANDLER(serve_explanation, explain)
DEFINE_HANDLER(serve_file, give_file)

const struct route file_routes[] = {
    {"POST", "/page/convert", HTTP_LANE_READ, serve_conversion, .needs_no_store = true},
    {"POST", "/page/explain", HTTP_LANE_READ, serve_explanation, .needs_no_store = true},
    {"GET", "/page/file", HTTP_LANE_READ, serve_file, .needs_no_store = true},
    {0},
};
