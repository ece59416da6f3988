// Keeps the web pages that a user visits from using that user's server.
#pragma once

#include "net/http.h"
#include "server/server.h"

/**
 * Whether a page on another origin sent it, other than by a link that opens a page of ours. A
 * browser lets any page send a GET or a POST, and hides only the reply. `public_origin`, which
 * may be NULL, is ours too: a proxy seldom passes Host on as it came.
 */
bool browser_is_cross_origin(const struct http_request *request, const char *public_origin);

/**
 * Whether a browser may have sent it under a name that is not ours. A site can point its own name
 * at this machine (DNS rebinding), and to the browser we are then of that site's origin.
 */
bool browser_has_foreign_host(const struct http_request *request, struct host_names ours);
