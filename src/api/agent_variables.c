#include "api/agent_variables.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/trim.h"
#include "inproc/kinds.h"

struct variable {
    char name[64];     // with its prefix
    const char *value; // NULL if it is unset or empty
};

static struct variable find(const char *suffix)
{
    static const char *const prefixes[] = {"PYROMETER_", "PYROSCOPE_"};
    struct variable variable = {0};
    for (size_t i = 0; i < ARRAY_LEN(prefixes) && !variable.value; i++) {
        snprintf(variable.name, sizeof variable.name, "%s%s", prefixes[i], suffix);
        const char *value = secure_getenv(variable.name);
        variable.value = value && *value ? value : NULL;
    }
    return variable;
}

static void read_text(const char *suffix, const char **option)
{
    if (!*option)
        *option = find(suffix).value;
}

static struct pyro_error *read_duration(const char *suffix, int64_t *option)
{
    struct variable variable = find(suffix);
    if (*option || !variable.value)
        return NULL;
    return error_wrap(duration_parse(variable.value, option), "%s", variable.name);
}

// Returns what stands between the commas, ending with NULL. NULL when out of memory.
static char **split(const char *text, struct arena *arena)
{
    char *rest = arena_strdup(arena, text);
    char **items = rest ? arena_array(arena, char *, strlen(text) / 2 + 2) : NULL;
    size_t count = 0;
    for (char *item; items && (item = strsep(&rest, ","));)
        if (*(item = trim_blanks(item)))
            items[count++] = item;
    return items;
}

static struct pyro_error *read_tags(struct pyro_agent_opts *opts, struct arena *arena)
{
    struct variable variable = find("TAG");
    if (opts->tags || !variable.value)
        return NULL;
    char **pairs = split(variable.value, arena);
    struct pyro_tag *tag = arena_array(arena, struct pyro_tag, strlen(variable.value) / 2 + 2);
    if (!pairs || !(opts->tags = tag))
        return error_no_memory();
    for (; *pairs; pairs++, tag++) {
        char *value = *pairs;
        tag->name = trim_blanks(strsep(&value, "="));
        if (!value)
            return error_new(PYRO_ERROR_INVALID, "%s: \"%s\" is not a tag; write it as name=value",
                             variable.name, tag->name);
        tag->value = trim_blanks(value);
    }
    return NULL;
}

static struct pyro_error *read_headers(struct pyro_agent_opts *opts, struct arena *arena)
{
    const char *value = find("HTTP_HEADER").value;
    if (opts->headers || !value)
        return NULL;
    opts->headers = (const char *const *)split(value, arena);
    return opts->headers ? NULL : error_no_memory();
}

// One way to authenticate that the code has chosen keeps the variables of the other out.
static void read_credentials(struct pyro_agent_opts *opts)
{
    bool has_token = opts->auth_token;
    if (!opts->basic_auth_user && !opts->basic_auth_password)
        read_text("AUTH_TOKEN", &opts->auth_token);
    if (has_token)
        return;
    read_text("BASIC_AUTH_USER", &opts->basic_auth_user);
    read_text("BASIC_AUTH_PASSWORD", &opts->basic_auth_password);
}

static struct pyro_error *read_kinds(struct pyro_profiler_opts *profiler)
{
    struct variable variable = find("PROFILE");
    if (profiler->kinds || !variable.value)
        return NULL;
    return error_wrap(kinds_parse(variable.value, ALL_KINDS, &profiler->kinds), "%s",
                      variable.name);
}

static struct pyro_error *read_rate(struct pyro_profiler_opts *profiler)
{
    struct variable variable = find("SAMPLE_RATE");
    if (profiler->hz || !variable.value)
        return NULL;
    char *end;
    long hz = strtol(variable.value, &end, 10);
    if (*end || hz < 1 || hz > INT32_MAX)
        return error_new(PYRO_ERROR_INVALID, "%s: \"%s\" is not a number of samples per second",
                         variable.name, variable.value);
    profiler->hz = (uint32_t)hz;
    return NULL;
}

struct pyro_error *agent_variables_read(struct pyro_agent_opts *opts,
                                        struct pyro_profiler_opts *profiler, struct arena *arena)
{
    read_text("APPLICATION_NAME", &opts->application_name);
    read_text("APP_NAME", &opts->application_name);
    read_text("SERVER_ADDRESS", &opts->server_address);
    read_text("TENANT_ID", &opts->tenant_id);
    read_text("CA_FILE", &opts->ca_file);
    read_text("OUTPUT_FOLDER", &opts->folder);
    read_credentials(opts);
    TRY(read_tags(opts, arena));
    TRY(read_headers(opts, arena));
    TRY(read_duration("UPLOAD_INTERVAL", &opts->upload_interval_ns));
    TRY(read_duration("STOP_TIMEOUT", &opts->stop_timeout_ns));
    TRY(read_kinds(profiler));
    return read_rate(profiler);
}
