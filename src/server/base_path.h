// Serving under a sub-path, behind a proxy that may or may not strip it.
#pragma once

#include "net/http.h"

/**
 * Reads "/profiles", "profiles/" or "https://example.com/profiles". *path is then "" or starts, but
 * does not end, with a slash. *host is NULL unless it is a whole URL.
 */
struct pyro_error *base_path_parse(const char *text, struct arena *arena, const char **path,
                                   const char **host);

/** Takes `base` off the request's path. With false, `response` is a redirect to send instead. */
bool base_path_strip(const char *base, struct http_request *request,
                     struct http_response *response);
