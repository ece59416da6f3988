#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "format/escape.h"
#include "format/gzip.h"
#include "net/http.h"

// Below this, a reply fits in one packet either way.
#define MIN_COMPRESSED_BYTES 1024

void http_add_header(struct http_response *response, const char *name, const char *value)
{
    response->body.failed |= !vec_push(&response->headers, (struct http_field){name, value});
}

static const char *connect_code(int status)
{
    switch (status) {
    case 400:
    case 413:
    case 415:
    case 431:
        return "invalid_argument";
    case 401:
        return "unauthenticated";
    case 403:
        return "permission_denied";
    case 404:
        return "not_found";
    case 405:
    case 501:
        return "unimplemented";
    case 409:
        return "already_exists";
    case 499:
        return "canceled";
    case 504:
        return "deadline_exceeded";
    case 429:
        return "resource_exhausted";
    case 500:
        return "internal";
    case 503:
        return "unavailable";
    default:
        return "unknown";
    }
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
    http_add_header(response, "Content-Type", "application/json");
    buf_printf(&response->body, "{\"code\":\"%s\",\"message\":", connect_code(status));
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
    case PYRO_ERROR_NO_MEMORY:
        return 503;
    default:
        return 500;
    }
}

void http_fail_as(struct http_response *response, int status, struct pyro_error *error)
{
    http_fail(response, status, "%s", pyro_error_message(error));
    pyro_error_destroy(error);
}

void http_fail_with(struct http_response *response, struct pyro_error *error)
{
    if (error)
        http_fail_as(response, http_status_of(error), error);
}

static bool accepts_gzip(const struct http_request *request)
{
    const char *accepted = http_header(request, "accept-encoding");
    const char *gzip = accepted ? strcasestr(accepted, "gzip") : NULL;
    if (!gzip)
        return false;
    const char *weight;
    size_t len;
    if (!http_attribute(gzip, "q", &weight, &len) || weight > strchrnul(gzip, ','))
        return true;
    return strtod(weight, NULL) > 0;
}

void http_compress(const struct http_request *request, struct http_response *response)
{
    if (response->body.len < MIN_COMPRESSED_BYTES)
        return;
    http_add_header(response, "Vary", "Accept-Encoding");
    if (response->body.failed || !accepts_gzip(request))
        return;
    AUTO(buf_deinit) struct buf plain = response->body;
    response->body = (struct buf){0};
    http_add_header(response, "Content-Encoding", "gzip");
    http_fail_with(response, gzip_compress(plain.data, plain.len, &response->body));
}

void http_response_deinit(struct http_response *response)
{
    vec_deinit(&response->headers);
    buf_deinit(&response->body);
    response->status = 0;
}
