#include "net/intake.h"

#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "net/grpc.h"

#define MAX_CONNECT_TIMEOUT_DIGITS 10

void intake_count_head(struct http_intake *intake, size_t len)
{
    if (intake_is_refused(intake))
        return;
    if (len > INTAKE_MAX_HEAD_BYTES - intake->head_bytes)
        http_fail(intake->refusal, 431, "the URL and headers are over the limit of %d bytes",
                  INTAKE_MAX_HEAD_BYTES);
    else
        intake->head_bytes += len;
}

const char *intake_copy(struct http_intake *intake, const void *text, size_t len)
{
    const char *copy = arena_copy(&intake->request->strings, text, len);
    if (!copy)
        http_fail_with(intake->refusal, error_no_memory());
    return copy ? copy : "";
}

void intake_set_target(struct http_intake *intake, const char *target)
{
    http_fail_with(intake->refusal, http_request_set_target(intake->request, target));
}

void intake_add_header(struct http_intake *intake, const char *name, const char *value)
{
    if (!intake_is_refused(intake) && intake->request->headers.len == INTAKE_MAX_HEADERS)
        http_fail(intake->refusal, 431, "there are more than %d headers", INTAKE_MAX_HEADERS);
    else if (!vec_push(&intake->request->headers, (struct http_field){name, value}))
        http_fail_with(intake->refusal, error_no_memory());
}

static bool parse_connect_timeout(const char *text, int64_t *ns)
{
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > MAX_CONNECT_TIMEOUT_DIGITS || text[digits])
        return false;
    *ns = strtoll(text, NULL, 10) * NS_PER_MS;
    return true;
}

static void read_deadline(struct http_intake *intake)
{
    bool is_grpc = grpc_is_call(intake->request);
    const char *name = is_grpc ? "grpc-timeout" : "Connect-Timeout-Ms";
    const char *text = http_header(intake->request, name);
    if (!text)
        return;
    int64_t timeout_ns;
    if (is_grpc ? grpc_parse_timeout(text, &timeout_ns) : parse_connect_timeout(text, &timeout_ns))
        intake->request->deadline_ns = clock_monotonic_ns() + timeout_ns;
    else
        http_fail(intake->refusal, 400, "%s must be like \"%s\", not \"%s\"", name,
                  is_grpc ? "500m" : "500", text);
}

static void check_body_size(struct http_intake *intake, uint64_t size)
{
    if (size > intake->max_body_bytes)
        http_fail(intake->refusal, 413, "the body is over the limit of %zu bytes%s",
                  intake->max_body_bytes, intake->body_limit_hint ?: "");
}

bool intake_end_head(struct http_intake *intake)
{
    const struct http_service *service = intake->service;
    struct http_request *request = intake->request;
    if (intake->lacks_tls)
        http_fail(intake->refusal, 400, "this port speaks TLS; use https:// in the address");
    if (intake_is_refused(intake))
        return false;
    if (service && service->admit && !service->admit(service->context, request, intake->refusal))
        return false;
    read_deadline(intake);
    check_body_size(intake, strtoull(http_header(request, "content-length") ?: "0", NULL, 10));
    const char *expect = http_header(request, "expect");
    return !intake_is_refused(intake) && expect && !strcasecmp(expect, "100-continue");
}

void intake_add_body(struct http_intake *intake, const void *data, size_t len)
{
    struct buf *body = &intake->request->body;
    // Such a body means nothing, and anyone may send one to a health check.
    if (intake_is_refused(intake) || http_is_head(intake->request) ||
        !strcmp(intake->request->method, "GET"))
        return;
    check_body_size(intake, body->len + len);
    if (intake_is_refused(intake))
        return;
    buf_append(body, data, len);
    http_fail_with(intake->refusal, buf_error(body));
}
