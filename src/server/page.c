// The web page, served from inside the binary.
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/embed.h"
#include "server/route.h"

// Profiles hold other people's text, so the page may run and load nothing but its own files.
#define CONTENT_POLICY                                                                             \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "              \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"

EMBED(page_html, "index.html");
EMBED(page_js, "app.js");
EMBED(page_css, "app.css");

static void serve_file(const uint8_t *data, size_t len, const char *type,
                       struct http_request *request, struct http_response *response)
{
    // Weak, because it stands for the gzipped form too.
    const char *tag =
        arena_printf(&request->strings, "W/\"%016" PRIx64 "\"", XXH3_64bits(data, len));
    if (!tag) {
        http_fail_with(response, error_no_memory());
        return;
    }
    http_add_header(response, "ETag", tag);
    http_add_header(response, "Cache-Control", "no-cache");
    http_add_header(response, "Content-Security-Policy", CONTENT_POLICY);
    const char *known = http_header(request, "if-none-match");
    if (known && strstr(known, tag + strlen("W/"))) {
        response->status = 304;
        return;
    }
    http_add_header(response, "Content-Type", type);
    buf_append(&response->body, data, len);
}

static void serve_html(struct server *server, struct http_request *request,
                       struct http_response *response)
{
    (void)server;
    serve_file(page_html, EMBED_SIZE(page_html), "text/html; charset=utf-8", request, response);
}

static void serve_js(struct server *server, struct http_request *request,
                     struct http_response *response)
{
    (void)server;
    serve_file(page_js, EMBED_SIZE(page_js), "text/javascript; charset=utf-8", request, response);
}

static void serve_css(struct server *server, struct http_request *request,
                      struct http_response *response)
{
    (void)server;
    serve_file(page_css, EMBED_SIZE(page_css), "text/css; charset=utf-8", request, response);
}

const struct route page_routes[] = {
    {"GET", "/", HTTP_LANE_QUICK, serve_html, .needs_no_store = true},
    {"GET", "/index.html", HTTP_LANE_QUICK, serve_html, .needs_no_store = true},
    {"GET", "/app.js", HTTP_LANE_QUICK, serve_js, .needs_no_store = true},
    {"GET", "/app.css", HTTP_LANE_QUICK, serve_css, .needs_no_store = true},
    {0},
};
