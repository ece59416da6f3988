// Who may do what, and to whose data. docs/access.md is the user's view.
#pragma once

#include "net/http.h"

/** Where uploads go that name no tenant. */
#define DEFAULT_TENANT "anonymous"

enum right {
    RIGHT_NONE = 0,
    RIGHT_READ = 1 << 0,
    RIGHT_WRITE = 1 << 1,
    RIGHT_ADMIN = 1 << 2,
};

struct credential {
    bool is_basic;
    const char *secret; // a bearer token, or "user:password"
    unsigned rights;    // of enum right
    const char *tenant; // NULL: whichever the request names
};

/** With no credentials, anyone may do anything. */
struct auth {
    VEC(struct credential) credentials;
    bool single_tenant; // X-Scope-OrgID is passed over
};

void auth_deinit(struct auth *auth);

/** Sets the request's tenant if the caller has the right. If not, fills in the refusal. */
bool auth_admit(const struct auth *auth, enum right needed, struct http_request *request,
                struct http_response *response);
