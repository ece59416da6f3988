#include "cli/upload_flags.h"

void upload_flags_deinit(struct upload_flags *flags)
{
    vec_deinit(&flags->tags);
    remote_flags_deinit(&flags->server);
}

struct pyro_error *upload_flags_tags(const struct upload_flags *flags, const char *spy,
                                     const char *default_name, struct tags *tags)
{
    bool is_named = flags->application_name && *flags->application_name;
    TRY(tags_set(tags, "pyroscope_spy", spy));
    TRY(error_wrap(tags_set_application(tags, is_named ? flags->application_name : default_name),
                   "--application-name"));
    vec_each (pair, &flags->tags)
        TRY(error_wrap(tags_set_pair(tags, *pair), "--tag"));
    return NULL;
}

struct pyro_error *upload_flags_agent(const struct upload_flags *flags, const struct tags *tags,
                                      const struct log *log, struct pyro_agent **out)
{
    struct agent_options options = {
        .tags = tags,
        .interval_ns = flags->interval_ns,
        .stop_timeout_ns = AGENT_DEFAULT_STOP_TIMEOUT_NS,
        .log = *log,
        .splits_services = flags->splits_services,
        .to.upload = {remote_flags_options(&flags->server), (uint32_t)flags->threads,
                      flags->request_timeout_ns},
    };
    return agent_create(&options, out);
}
