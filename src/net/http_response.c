#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "format/escape.h"
#include "format/gzip.h"
#include "net/grpc.h"

void http_add_header(struct http_response *response, const char *name, const char *value)
{
    response->body.failed |= !vec_push(&response->headers, (struct http_field){name, value});
}

void http_fail(struct http_response *response, int status, const char *format, ...)
{
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    http_response_deinit(response);
    response->status = status;
    response->failure = arena_strdup(&response->strings, message);
    http_add_header(response, "Content-Type", "application/json");
    buf_printf(&response->body,
               "{\"code\":\"%s\",\"message\":", http_status_names(status).connect_code);
    escape_json(&response->body, message);
    buf_puts(&response->body, "}\n");
}

int http_status_of(const struct pyro_error *error)
{
    switch ((int)pyro_error_code(error)) {
    case ERROR_ABSENT:
        return 404;
    case ERROR_EXISTS:
        return 409;
    case ERROR_EXHAUSTED:
        return 429;
    case ERROR_CANCELLED:
        return 499;
    case ERROR_DEADLINE:
        return 504;
    case PYRO_ERROR_INVALID:
    case PYRO_ERROR_CORRUPT:
    case PYRO_ERROR_LIMIT: // not 429, which clients would retry in vain
        return 400;
    case PYRO_ERROR_UNSUPPORTED:
        return 501;
    case PYRO_ERROR_UNAVAILABLE:
    case ERROR_CONFLICT:
    case PYRO_ERROR_NO_MEMORY:
        return 503;
    default:
        return 500;
    }
}

void http_fail_as(struct http_response *response, int status, struct pyro_error *error)
{
    http_fail(response, status, "%s", pyro_error_message(error));
    response->is_absence = status == 404 && pyro_error_code(error) == ERROR_ABSENT;
    pyro_error_destroy(error);
}

void http_fail_with(struct http_response *response, struct pyro_error *error)
{
    if (error)
        http_fail_as(response, http_status_of(error), error);
}

static void compress(const struct http_request *request, struct http_response *response)
{
    if (response->body.len < HTTP_MIN_COMPRESSED_BYTES)
        return;
    http_add_header(response, "Vary", "Accept-Encoding");
    if (response->body.failed || !http_accepts_gzip(http_header(request, "accept-encoding")))
        return;
    AUTO(buf_deinit) struct buf plain = response->body;
    response->body = (struct buf){0};
    http_add_header(response, "Content-Encoding", "gzip");
    http_fail_with(response, gzip_compress(plain.data, plain.len, &response->body));
}

void http_add_common_headers(struct http_response *response)
{
    char text[40];
    struct tm now;
    strftime(text, sizeof text, "%a, %d %b %Y %T GMT", gmtime_r(&(time_t){time(NULL)}, &now));
    const char *date = arena_strdup(&response->strings, text);
    if (date)
        http_add_header(response, "Date", date);
    http_add_header(response, "X-Content-Type-Options", "nosniff");
}

void http_encode(const struct http_request *request, struct http_response *response)
{
    http_fail_with(response, buf_error(&response->body));
    if (grpc_is_call(request))
        grpc_wrap(request, response);
    else
        compress(request, response);
    http_add_common_headers(response);
}

void http_response_deinit(struct http_response *response)
{
    vec_deinit(&response->headers);
    vec_deinit(&response->trailers);
    buf_deinit(&response->body);
    arena_deinit(&response->strings);
    *response = (struct http_response){0};
}
