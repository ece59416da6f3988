// What health checks ask. They need no credentials.
#include "server/route.h"

static void answer_text(struct http_response *response, const char *text)
{
    http_add_header(response, "Content-Type", "text/plain; charset=utf-8");
    buf_puts(&response->body, text);
}

// The port opens for requests only once the store is ready.
static void answer_ready(struct server *server, struct http_request *request,
                         struct http_response *response)
{
    (void)server, (void)request;
    answer_text(response, "ready\n");
}

static void answer_health(struct server *server, struct http_request *request,
                          struct http_response *response)
{
    (void)server, (void)request;
    answer_text(response, "server is ready");
}

static void answer_build(struct server *server, struct http_request *request,
                         struct http_response *response)
{
    (void)server, (void)request;
    http_add_header(response, "Content-Type", "application/json");
    buf_printf(&response->body,
               "{\"status\":\"success\",\"data\":{\"application\":\"pyrometer\",\"version\":\"%s\","
               "\"revision\":\"\",\"branch\":\"\"}}\n",
               pyro_version());
}

const struct route status_routes[] = {
    {"GET", "/ready", HTTP_LANE_QUICK, answer_ready},
    {"GET", "/healthz", HTTP_LANE_QUICK, answer_health},
    {"GET", "/api/v1/status/buildinfo", HTTP_LANE_QUICK, answer_build},
    {0},
};
