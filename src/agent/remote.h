// The server that an agent uploads to: where it is, and what every request to it carries.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/** All but the address may be NULL or "". */
struct remote_options {
    const char *address;
    const char *auth_token;      // sent as a bearer token
    const char *user, *password; // for basic authentication
    const char *tenant_id;
    const char *const *headers; // "Name: value" lines
    size_t header_count;
};

struct remote {
    const char *shown_url; // without any password
    const char *push_url;
    VEC(const char *) headers; // the last is NULL
    struct arena text;
};

/** Checks and copies the options into a zeroed `remote`. No error quotes a secret. */
struct pyro_error *remote_init(struct remote *remote, const struct remote_options *options);
void remote_deinit(struct remote *remote);
