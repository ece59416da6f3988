// What today's render routes and those of 0.37 have in common.
#pragma once

#include "format/format.h"
#include "server/flamebearer.h"
#include "server/querier.h"

/** The names of the parameters that choose one set of profiles. */
struct render_side {
    const char *query, *from, *until;
};

extern const struct render_side render_only_side, render_left_side, render_right_side;

/**
 * Sets the query's range, unchecked. Both ends default to now, but `seconds`, which "go tool pprof
 * -seconds" adds, stands in for a missing start.
 */
struct pyro_error *render_read_range(const struct http_request *request,
                                     const struct render_side *side, struct query *query);

/** As render_read_range(), but a request with neither end is about all time. */
struct pyro_error *render_read_list_range(const struct http_request *request, struct query *query);

/** Reads maxNodes or max-nodes, unchecked. Absent or 0 gives `fallback`. */
struct pyro_error *render_read_max_nodes(const struct http_request *request, int64_t fallback,
                                         int64_t *out);

/** Returns the node limit of a request that sets none. */
int64_t render_default_max_nodes(const struct server *server);

struct pyro_error *render_reply_json(const struct flamebearer *reply,
                                     struct http_response *response);
struct pyro_error *render_reply_list(struct string_list list, struct http_response *response);

/** Marks the reply as a page that holds other people's text, and so may fetch and send nothing. */
void render_mark_as_page(struct http_response *response);

/** Refuses a profile whose folded text would be too large an answer. */
struct pyro_error *render_check_folded_size(const struct query *query,
                                            const struct pyro_profile *profile);

/** Replies with the untrimmed merge as folded text, a page, or pprof that is not gzipped. */
struct pyro_error *render_reply_profile(struct store *store, const struct query *query,
                                        enum profile_format format, const char *title,
                                        struct http_response *response);
