#include "scrape/target_plan.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "net/url.h"

#define LABEL_SCHEME "__scheme__"

struct planner {
    const struct scrape_job *job;
    struct label_set labels;
    struct arena scratch;
    const char *origin; // "http://host:port"
    int64_t timeout_ns;
    struct target_plan *plan;
};

struct page_url {
    struct buf whole, shown;
    const char *seconds;
    bool has_query;
};

static void planner_deinit(struct planner *planner)
{
    label_set_deinit(&planner->labels);
    arena_deinit(&planner->scratch);
}

static void page_url_deinit(struct page_url *url)
{
    buf_deinit(&url->whole);
    buf_deinit(&url->shown);
}

static void put_default(struct label_set *labels, const char *name, const char *value)
{
    if (!*label_set_get(labels, name))
        label_set_put(labels, name, value);
}

// Returns the name of a label such as __profile_cpu_path.
static const char *setting_name(struct planner *planner, const struct profile_config *profile,
                                const char *setting)
{
    const char *name = arena_printf(&planner->scratch, "__profile_%s_%s", profile->name, setting);
    planner->labels.is_out_of_memory |= !name;
    return name ?: "?";
}

static const char *setting(struct planner *planner, const struct profile_config *profile,
                           const char *name)
{
    return label_set_get(&planner->labels, setting_name(planner, profile, name));
}

static struct pyro_error *choose_profiles(struct planner *planner)
{
    const char *unclear = NULL;
    vec_each (profile, &planner->job->profiles) {
        const char *choice = setting(planner, profile, "enabled");
        if (*choice ? !strcasecmp(choice, "false") : !profile->is_enabled)
            continue;
        if (*choice && strcasecmp(choice, "true") != 0)
            unclear = profile->name;
        if (!vec_push(&planner->plan->profiles, (struct planned_profile){profile, "", ""}))
            return error_no_memory();
    }
    if (unclear)
        return error_new(PYRO_ERROR_INVALID, "__profile_%s_enabled must be true or false", unclear);
    return NULL;
}

static struct pyro_error *find_origin(struct planner *planner)
{
    const char *scheme = label_set_get(&planner->labels, LABEL_SCHEME);
    const char *address = label_set_get(&planner->labels, LABEL_ADDRESS);
    scheme = *scheme ? scheme : planner->job->scheme;
    if (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0)
        return error_new(PYRO_ERROR_INVALID, LABEL_SCHEME " must be http or https");
    const char *given = arena_printf(&planner->scratch, "%s://%s", scheme, address);
    if (!given)
        return error_no_memory();
    struct url url;
    if (!url_parse(given, &url) || url.credentials || *url.path)
        return error_new(PYRO_ERROR_INVALID, "the address must be host:port, with no scheme, "
                                             "password or path");
    bool is_v6 = strchr(url.host, ':');
    planner->origin = arena_printf(&planner->scratch, "%s://%s%s%s:%u", scheme, is_v6 ? "[" : "",
                                   url.host, is_v6 ? "]" : "", url.port);
    if (!planner->origin)
        return error_no_memory();
    put_default(&planner->labels, "instance", planner->origin + strlen(scheme) + strlen("://"));
    return NULL;
}

static struct pyro_error *override_interval(const struct label_set *labels, const char *name,
                                            int64_t *ns)
{
    const char *text = label_set_get(labels, name);
    AUTO(error_release) struct pyro_error *error = *text ? duration_parse(text, ns) : NULL;
    if (error || *ns < MIN_INTERVAL_NS || *ns > MAX_INTERVAL_NS)
        return error_new(PYRO_ERROR_INVALID, "%s must be a duration from 100ms to 24h", name);
    return NULL;
}

static struct pyro_error *name_service(struct label_set *labels)
{
    const char *application = label_set_get(labels, LABEL_NAME);
    const char *service = label_set_get(labels, LABEL_SERVICE);
    if (!*application && !*service)
        return error_new(PYRO_ERROR_INVALID,
                         "the target has no name; set application, or the label " LABEL_NAME);
    if (strcmp(application, service) != 0)
        put_default(labels, *service ? "app_name" : LABEL_SERVICE, application);
    put_default(labels, "pyroscope_spy", label_set_get(labels, LABEL_SPY));
    return NULL;
}

static void add_param(struct page_url *url, const char *name, const char *value)
{
    bool is_harmless = !strcmp(name, "seconds") || !strcmp(name, "gc") || !strcmp(name, "debug");
    struct buf *both[] = {&url->whole, &url->shown};
    for (size_t i = 0; i < ARRAY_LEN(both); i++) {
        buf_u8(both[i], url->has_query ? '&' : '?');
        url_escape(both[i], name, "");
        buf_u8(both[i], '=');
        url_escape(both[i], both[i] == &url->whole || is_harmless ? value : "hidden", "");
    }
    url->has_query = true;
    if (!strcmp(name, "seconds"))
        url->seconds = value;
}

static void add_params(struct planner *planner, const struct profile_config *profile,
                       struct page_url *url)
{
    const char *prefix = setting_name(planner, profile, "param_");
    vec_each (param, &profile->params) {
        const char *label = arena_printf(&planner->scratch, "%s%s", prefix, param->name);
        if (!label || !*label_set_get(&planner->labels, label))
            add_param(url, param->name, param->value);
    }
    vec_each (label, &planner->labels.list)
        if (!strncmp(label->name, prefix, strlen(prefix)))
            add_param(url, label->name + strlen(prefix), label->value);
}

static struct pyro_error *plan_profile(struct planner *planner, struct planned_profile *out)
{
    const char *path = setting(planner, out->config, "path");
    path = *path ? path : out->config->path;
    AUTO(page_url_deinit) struct page_url url = {0};
    buf_printf(&url.whole, "%s%s", planner->origin, *path == '/' ? "" : "/");
    url_escape(&url.whole, path, "/:@!$&'()*+,;=");
    buf_puts(&url.shown, buf_str(&url.whole));
    add_params(planner, out->config, &url);

    char text[32]; // Go takes whole seconds only
    snprintf(text, sizeof text, "%" PRId64,
             (planner->plan->interval_ns + NS_PER_SEC - 1) / NS_PER_SEC);
    if (out->config->is_timed && !url.seconds)
        add_param(&url, "seconds", text);
    char *end = NULL;
    double seconds = url.seconds ? strtod(url.seconds, &end) : 0;
    if (end && (*end || !(seconds > 0 && seconds <= 86400)))
        return error_new(PYRO_ERROR_INVALID, "the parameter seconds must be a number above 0");

    out->timeout_ns = planner->timeout_ns + (int64_t)(seconds * 1e9);
    out->is_timed = url.seconds;
    out->is_delta = out->is_timed || !strncmp(path_basename(path), "delta_", strlen("delta_"));
    out->url = arena_strdup(&planner->plan->arena, buf_str(&url.whole));
    out->shown_url = arena_strdup(&planner->plan->arena, buf_str(&url.shown));
    return url.whole.failed || url.shown.failed || !out->url || !out->shown_url ? error_no_memory()
                                                                                : NULL;
}

static struct pyro_error *plan_scrapes(struct planner *planner)
{
    struct target_plan *plan = planner->plan;
    struct label_set *labels = &planner->labels;
    bool is_kept;
    struct pyro_error *error = relabel(planner->job->rules.items, planner->job->rules.len, labels,
                                       &planner->scratch, &is_kept);
    if (!error && !is_kept)
        return NULL;
    // Even a faulty target has its profiles, under which it is listed.
    AUTO(error_release) struct pyro_error *unclear = choose_profiles(planner);
    TRY(error ?: TAKE(unclear));
    TRY(find_origin(planner));
    TRY(name_service(labels));
    TRY(override_interval(labels, "__scrape_interval__", &plan->interval_ns));
    TRY(override_interval(labels, "__scrape_timeout__", &planner->timeout_ns));
    vec_each (profile, &plan->profiles)
        TRY(plan_profile(planner, profile));
    return label_set_error(labels);
}

static struct pyro_error *record_fault(struct target_plan *plan, struct pyro_error *fault)
{
    if (pyro_error_code(fault) == PYRO_ERROR_NO_MEMORY)
        return fault;
    plan->fault = arena_strdup(&plan->arena, pyro_error_message(fault));
    pyro_error_destroy(fault);
    vec_each (profile, &plan->profiles)
        profile->url = profile->shown_url = "";
    return plan->fault ? NULL : error_no_memory();
}

static uint64_t add_to_hash(uint64_t hash, const char *text)
{
    return hash_u64(hash) ^ hash_bytes(text, strlen(text));
}

static uint64_t identity_of(const struct planner *planner)
{
    const struct target_plan *plan = planner->plan;
    uint64_t hash = add_to_hash(plan->interval_ns, planner->job->name);
    if (plan->fault)
        hash = add_to_hash(add_to_hash(hash, plan->fault),
                           label_set_get(&planner->labels, LABEL_ADDRESS));
    vec_each (label, &plan->labels.list)
        hash = add_to_hash(add_to_hash(hash, label->name), label->value);
    vec_each (profile, &plan->profiles)
        hash = add_to_hash(add_to_hash(hash + profile->timeout_ns, profile->config->name),
                           profile->url);
    return hash;
}

struct pyro_error *target_plan_make(const struct scrape_job *job,
                                    const struct label_set *discovered, struct target_plan *out)
{
    AUTO(planner_deinit)
    struct planner planner = {.job = job, .timeout_ns = job->timeout_ns, .plan = out};
    out->interval_ns = job->interval_ns;
    label_set_put_all(&planner.labels, discovered);
    put_default(&planner.labels, "job", job->name);
    put_default(&planner.labels, LABEL_SCHEME, job->scheme);
    struct pyro_error *fault = plan_scrapes(&planner);
    TRY(fault ? record_fault(out, fault) : NULL);
    if (!out->profiles.len)
        return NULL;
    vec_each (label, &planner.labels.list)
        if (strncmp(label->name, "__", 2) != 0)
            label_set_put(&out->labels, arena_strdup(&out->arena, label->name),
                          arena_strdup(&out->arena, label->value));
    out->identity = identity_of(&planner);
    return label_set_error(&out->labels);
}

void target_plan_deinit(struct target_plan *plan)
{
    label_set_deinit(&plan->labels);
    vec_deinit(&plan->profiles);
    arena_deinit(&plan->arena);
}
