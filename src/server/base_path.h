// Serving under a sub-path, behind a proxy that may or may not strip it.
#pragma once

#include "net/http.h"

struct base_url {
    const char *path; // "" or starts, but does not end, with a slash
    bool is_required; // as a secret; else a proxy may have taken it off

    // NULL unless a whole URL was given.
    const char *host;
    const char *origin; // as a browser spells it
};

/** Reads "/profiles", "profiles/" or "https://example.com/profiles". */
struct pyro_error *base_url_parse(const char *text, struct arena *arena, struct base_url *out);

/** Takes `base` off the request's path. With false, `response` is a redirect to send instead. */
bool base_path_strip(const char *base, struct http_request *request,
                     struct http_response *response);
