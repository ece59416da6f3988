// Gathers a request from its pieces, within the limits that hold for every version of HTTP.
// Each function may fill in the refusal, after which nothing more is kept.
#pragma once

#include "net/service.h"

#define INTAKE_MAX_HEAD_BYTES 65536
#define INTAKE_MAX_HEADERS 128

struct http_intake {
    struct http_request *request;
    struct http_response *refusal;
    const struct http_service *service; // whose `admit` is asked; or NULL
    size_t max_body_bytes;
    const char *body_limit_hint; // follows the limit in a refusal; or NULL
    bool lacks_tls;              // the request came in the clear to a port that speaks TLS

    size_t head_bytes;
};

static inline bool intake_is_refused(const struct http_intake *intake)
{
    return intake->refusal->status;
}

/** Counts bytes of the target or the headers, before they are stored. */
void intake_count_head(struct http_intake *intake, size_t len);

/** Returns a copy that lives as long as the request. "" when out of memory. */
const char *intake_copy(struct http_intake *intake, const void *text, size_t len);

void intake_set_target(struct http_intake *intake, const char *target);

/** The strings must live as long as the request. */
void intake_add_header(struct http_intake *intake, const char *name, const char *value);

/** Returns whether the client waits for "100 Continue" before it sends the body. */
bool intake_end_head(struct http_intake *intake);

void intake_add_body(struct http_intake *intake, const void *data, size_t len);
