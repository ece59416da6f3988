// The calls by which "pyrometer query" and "pyrometer admin" ask a server.
//
// Ownership: results live as long as the client, unless it says otherwise.
#pragma once

#include "agent/remote.h"
#include "base/log.h"
#include "profile/profile.h"
#include "pyrometer/v1/change_service.pb-c.h"

// Without it the server hides labels such as k8s.pod.name, as older clients cannot quote them.
#define ACCEPT_ANY_LABEL "Accept: */*; allow-utf8-labelnames=true"

/** A zeroed one may be deinitialised. */
struct query_client {
    struct remote_server remote;
    struct remote_link link;
    struct arena results;
    const struct log *log; // gets what the server warns of
    struct intern warned;
};

/** Which profiles a call is about. */
struct query_scope {
    const char *selector;
    const char *type_id;       // for merges; lists ignore it
    int64_t from_ms, until_ms; // holds the first and not the second
};

struct name_list {
    char **items;
    size_t len;
};

struct service_types {
    char *service;
    struct name_list type_ids;
};

struct service_list {
    struct service_types *items;
    size_t len;
};

void query_client_deinit(struct query_client *client);

/** Posts nothing to `path`, and waits for as long as the server takes. */
struct pyro_error *send_command(struct query_client *client, const char *path);

// Lists are sorted.
struct pyro_error *fetch_services(struct query_client *client, const struct query_scope *scope,
                                  struct service_list *out);
struct pyro_error *fetch_label_names(struct query_client *client, const struct query_scope *scope,
                                     struct name_list *out);
struct pyro_error *fetch_label_values(struct query_client *client, const struct query_scope *scope,
                                      const char *label, struct name_list *out);

typedef Pyrometer__V1__SelectTopFunctionsResponse top_reply;

/** A `limit` of 0 gives every function. */
struct pyro_error *fetch_top(struct query_client *client, const struct query_scope *scope,
                             int64_t limit, top_reply **out);

/** Free the profile with profile_destroy(). It is NULL if there are no samples. */
struct pyro_error *fetch_profile(struct query_client *client, const struct query_scope *scope,
                                 struct pyro_profile **out);

/** `requests` has a count for each side, or zeros. */
struct pyro_error *fetch_explanation(struct query_client *client, const struct query_scope *before,
                                     const struct query_scope *after, const double requests[2],
                                     Pyrometer__V1__Explanation *out);
