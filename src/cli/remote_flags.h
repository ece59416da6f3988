// The flags that name a server and the credentials for it, which every command that calls one
// takes.
#pragma once

#include "agent/agent.h"
#include "cli/options.h"

struct remote_flags {
    struct remote_options options;
    string_list headers;
};

#define REMOTE_DEFAULTS                                                                            \
    {                                                                                              \
        .options.address = AGENT_DEFAULT_SERVER                                                    \
    }

// clang-format off
#define REMOTE_FLAGS(f) FLAGS(                                                                     \
    {"server-address", .value_name = "URL", .help = "the server's address",                        \
     .text = &(f).options.address},                                                                \
    {"auth-token", .value_name = "TOKEN", .help = "sent as a bearer token",                        \
     .text = &(f).options.auth_token},                                                             \
    {"basic-auth-user", .value_name = "USER", .help = "for basic authentication",                  \
     .text = &(f).options.user},                                                                   \
    {"basic-auth-password", .value_name = "PASSWORD", .help = "for basic authentication",          \
     .text = &(f).options.password},                                                               \
    {"tenant-id", .value_name = "ID", .help = "sent as X-Scope-OrgID",                             \
     .text = &(f).options.tenant_id},                                                              \
    {"http-header", .value_name = "'NAME: VALUE'",                                                 \
     .help = "one more header for every request; may be repeated", .list = &(f).headers},          \
    {"ca-file", .value_name = "FILE", .help = "certificates to trust in place of the system's",    \
     .text = &(f).options.ca_file})
// clang-format on

/** The result points into `flags`. */
static inline struct remote_options remote_flags_options(const struct remote_flags *flags)
{
    struct remote_options options = flags->options;
    options.headers = (const char *const *)flags->headers.items;
    options.header_count = flags->headers.len;
    return options;
}

static inline void remote_flags_deinit(struct remote_flags *flags)
{
    vec_deinit(&flags->headers);
}
