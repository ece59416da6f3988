// 0.37's /render and /render-diff.
#pragma once

#include "server/route.h"

struct pyro_error *legacy_render(const struct server *server, struct http_request *request,
                                 struct http_response *response);
struct pyro_error *legacy_render_diff(const struct server *server, struct http_request *request,
                                      struct http_response *response);

struct query;

/** Rounds a range outward to 0.37's slots of 10 s, and leaves out its end. It holds at least one.
 */
struct pyro_error *legacy_round_range(struct query *query);
