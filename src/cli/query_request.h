// What was asked of "pyrometer query", and the subcommands that answer it.
#pragma once

#include <jansson.h>

#include "base/log.h"
#include "cli/query_client.h"

struct query_flags {
    const char *type, *from, *until, *sort, *output;
    int64_t limit;
    bool json;
};

struct query_request {
    struct query_flags flags;
    const struct log *log;
    struct query_client client;

    const char *subject; // as typed: shop, shop{env="prod"} or {env="prod"}
    const char *service; // the name before any braces; may be ""
    const char *label;   // or NULL
    struct query_scope scope;
    struct arena strings;
};

void query_request_deinit(struct query_request *request);

/** Sets the service and the scope's selector. */
struct pyro_error *query_request_read_subject(struct query_request *request);

/** Sets the service and the scope, but for its type, from the subject and the flags. */
struct pyro_error *query_request_read(struct query_request *request);

/** Adds label="value" to the scope's selector. */
struct pyro_error *query_request_require(struct query_request *request, const char *label,
                                         const char *value);

/**
 * Gives the IDs of the types in scope, and sets the scope's type by --type. If there are none, the
 * error says whether the service, the range or the matchers are to blame.
 */
struct pyro_error *query_request_find_type(struct query_request *request, struct name_list *ids);

/** Returns the range as text in local time, or NULL when out of memory. */
const char *query_request_range_text(struct query_request *request);

/** Prints a value and frees it. NULL stands for a lack of memory. */
struct pyro_error *query_print_json(json_t *value);

struct pyro_error *run_query_services(struct query_request *request);
struct pyro_error *run_query_labels(struct query_request *request);
struct pyro_error *run_query_top(struct query_request *request);
struct pyro_error *run_query_export(struct query_request *request);
