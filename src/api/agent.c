// The agent's public functions.
#include "agent/agent.h"

#include <errno.h>
#include <stdio.h>

#include "api/agent_variables.h"
#include "api/profiler_opts.h"
#include "api/require.h"
#include "api/sized.h"
#include "base/file.h"
#include "base/thread.h"

static struct pyro_error *choose_tags(const struct pyro_agent_opts *opts, struct tags *tags)
{
    TRY(tags_set(tags, "pyroscope_spy", "pyrometer"));
    if (opts->application_name)
        TRY(tags_set_application(tags, opts->application_name));
    else
        TRY(tags_set(tags, LABEL_SERVICE, program_invocation_short_name));
    for (const struct pyro_tag *tag = opts->tags; tag && tag->name; tag++)
        TRY(tags_set(tags, tag->name, tag->value ?: ""));
    return NULL;
}

static struct destinations choose_destinations(const struct pyro_agent_opts *opts)
{
    struct remote_options server = {.address = opts->server_address,
                                    .auth_token = opts->auth_token,
                                    .user = opts->basic_auth_user,
                                    .password = opts->basic_auth_password,
                                    .tenant_id = opts->tenant_id,
                                    .headers = opts->headers,
                                    .ca_file = opts->ca_file};
    while (server.headers && server.headers[server.header_count])
        server.header_count++;
    if (!server.address && !opts->folder && !opts->on_profile)
        server.address = AGENT_DEFAULT_SERVER;
    return (struct destinations){{server, 1, AGENT_DEFAULT_REQUEST_TIMEOUT_NS},
                                 opts->folder,
                                 opts->on_profile,
                                 opts->context};
}

static struct pyro_error *create(const struct pyro_agent_opts *opts, struct pyro_agent **out)
{
    AUTO(tags_deinit) struct tags tags = {0};
    TRY(choose_tags(opts, &tags));
    struct agent_options options = {
        .tags = &tags,
        .interval_ns = opts->upload_interval_ns ?: AGENT_DEFAULT_INTERVAL_NS,
        .stop_timeout_ns = opts->stop_timeout_ns ?: AGENT_DEFAULT_STOP_TIMEOUT_NS,
        .log = {.level = (enum log_level)opts->log_level},
        .on_log = opts->on_log,
        .to = choose_destinations(opts),
    };
    if (options.interval_ns < AGENT_LEAST_INTERVAL_NS ||
        options.interval_ns > AGENT_MOST_INTERVAL_NS)
        return error_new(PYRO_ERROR_INVALID, "the upload interval is %gs; use %gs to %gs",
                         (double)options.interval_ns / NS_PER_SEC,
                         (double)AGENT_LEAST_INTERVAL_NS / NS_PER_SEC,
                         (double)AGENT_MOST_INTERVAL_NS / NS_PER_SEC);
    if (options.stop_timeout_ns < 0)
        return error_new(PYRO_ERROR_INVALID, "the stop timeout is negative; use 0 for the default");
    if (opts->log_level < PYRO_LOG_DEBUG || opts->log_level > PYRO_LOG_ERROR)
        return error_new(PYRO_ERROR_INVALID, "the log level is not of enum pyro_log_level");
    return agent_create(&options, out);
}

static struct pyro_error *add_own_backends(struct pyro_agent *agent, struct pyro_profiler_opts opts)
{
    if (!(opts.flags & THREAD_TAG_FLAGS)) // on a server, each thread's name would be a series
        opts.flags |= PYRO_PROFILER_NO_THREADS;
    struct pyro_backend backend = {sizeof backend};
    if (!opts.kinds) {
        TRY(pyro_backend_of_profiler(PYRO_CPU, &opts, &backend));
        return agent_add_fallback(agent, &backend);
    }
    for (uint32_t kinds = opts.kinds; kinds; kinds &= kinds - 1) {
        TRY(pyro_backend_of_profiler(kinds & -kinds, &opts, &backend));
        TRY(agent_add_backend(agent, &backend));
    }
    return NULL;
}

// The agent's threads hold no lock of stdio's, which a fork could leave taken.
void pyro_log_to_stderr(void *context, enum pyro_log_level level, const char *message)
{
    (void)context, (void)level;
    char line[1024];
    int len = snprintf(line, sizeof line, "pyrometer: %.1000s\n", message ?: "");
    pyro_error_destroy(fd_write_all(STDERR_FILENO, line, (size_t)len));
}

struct pyro_error *pyro_agent_create(const struct pyro_agent_opts *opts, struct pyro_agent **out)
{
    INSIDE_PROFILER;
    REQUIRE(out);
    AUTO(arena_deinit) struct arena lists = {0};
    AUTO(agent_release) struct pyro_agent *agent = NULL;
    struct pyro_agent_opts ours;
    struct pyro_profiler_opts profiler;
    TRY(SIZED_READ(opts, &ours, "pyro_agent_opts"));
    TRY(SIZED_READ(ours.profiler, &profiler, "pyro_profiler_opts"));
    TRY(agent_variables_read(&ours, &profiler, &lists));
    TRY(create(&ours, &agent));
    TRY(add_own_backends(agent, profiler));
    *out = TAKE(agent);
    return NULL;
}

struct pyro_error *pyro_agent_add_backend(struct pyro_agent *agent,
                                          const struct pyro_backend *backend)
{
    INSIDE_PROFILER;
    REQUIRE(backend);
    struct pyro_backend ours;
    struct pyro_error *error = SIZED_READ(backend, &ours, "pyro_backend");
    if (!error && agent)
        return agent_add_backend(agent, &ours);
    backend_destroy(&ours);
    return error ?: error_new(PYRO_ERROR_INVALID, "%s() needs its agent, but got NULL", __func__);
}

struct pyro_error *pyro_agent_set_tag(struct pyro_agent *agent, const char *name, const char *value)
{
    INSIDE_PROFILER;
    REQUIRE(agent);
    REQUIRE(name);
    return agent_set_tag(agent, name, value);
}

struct pyro_error *pyro_agent_start(struct pyro_agent *agent)
{
    INSIDE_PROFILER;
    REQUIRE(agent);
    return agent_start(agent);
}

struct pyro_error *pyro_agent_stop(struct pyro_agent *agent)
{
    INSIDE_PROFILER;
    REQUIRE(agent);
    return agent_stop(agent);
}

void pyro_agent_destroy(struct pyro_agent *agent)
{
    INSIDE_PROFILER;
    agent_destroy(agent);
}
