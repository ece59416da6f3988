// The flags of the commands that profile and upload, and the agent that they describe.
#pragma once

#include "cli/remote_flags.h"

struct upload_flags {
    const char *application_name;
    struct remote_flags server;
    string_list tags;
    int64_t threads, request_timeout_ns, interval_ns;
    bool splits_services; // see struct agent_options
};

#define UPLOAD_DEFAULTS                                                                            \
    {                                                                                              \
        .server = REMOTE_DEFAULTS, .threads = 4,                                                   \
        .request_timeout_ns = AGENT_DEFAULT_REQUEST_TIMEOUT_NS,                                    \
        .interval_ns = AGENT_DEFAULT_INTERVAL_NS                                                   \
    }

// clang-format off
/** They go with REMOTE_FLAGS((f).server). */
#define UPLOAD_FLAGS(f) FLAGS(                                                                     \
    {"application-name", .value_name = "NAME", .text = &(f).application_name,                      \
     .help = "the service's name, perhaps with {name=value} tags",                                 \
     .variable = "PYROSCOPE_APP_NAME"},                                                            \
    {"tag", .value_name = "NAME=VALUE", .list = &(f).tags,                                         \
     .help = "a label for every profile; may be repeated"},                                        \
    {"upload-interval", .value_name = "DURATION", .duration_ns = &(f).interval_ns,                 \
     .help = "how often to upload", .min = AGENT_LEAST_INTERVAL_NS,                                \
     .max = AGENT_MOST_INTERVAL_NS},                                                               \
    {"upstream-threads", .value_name = "N", .integer = &(f).threads,                               \
     .help = "the most uploads at once", .min = 1, .max = 64},                                     \
    {"upstream-request-timeout", .value_name = "DURATION", .duration_ns = &(f).request_timeout_ns, \
     .help = "how long one upload may take", .min = NS_PER_MS, .max = 3600 * NS_PER_SEC})
// clang-format on

void upload_flags_deinit(struct upload_flags *flags);

/** Sets the spy's tag, those of --application-name or else of `default_name`, and those of --tag.
 */
struct pyro_error *upload_flags_tags(const struct upload_flags *flags, const char *spy,
                                     const char *default_name, struct tags *tags);

struct pyro_error *upload_flags_agent(const struct upload_flags *flags, const struct tags *tags,
                                      const struct log *log, struct pyro_agent **out);
