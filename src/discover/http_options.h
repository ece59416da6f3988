// How to call a server that a configuration names. Text that is unset is NULL.
#pragma once

#include <stdbool.h>

/** A secret as it was given, or a file that is read for each request, so that it may rotate. */
struct secret {
    const char *text, *file;
};

struct http_options {
    const char *user;      // makes the secret a password
    const char *auth_type; // makes it a token, as "Bearer" does
    struct secret secret;
    const char *ca_file, *cert_file, *key_file, *server_name, *proxy_url;
    bool skips_verification, follows_redirects;
};
