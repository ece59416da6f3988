// The list of jobs, and the keys of a job itself.
#include <string.h>

#include "base/clock.h"
#include "scrape/config_parts.h"
#include "scrape/target_groups.h"
#include "scrape/target_plan.h"
#include "store/tenant_name.h"

typedef struct pyro_error *item_reader(const struct config_reader *reader,
                                       const struct yaml_node *map, struct scrape_job *job);

// The job's rules and profiles must have been read, as they decide whether a target is sound.
static struct pyro_error *read_static_group(const struct config_reader *reader,
                                            const struct yaml_node *map, struct scrape_job *job)
{
    (void)reader;
    size_t first = job->static_targets.targets.len;
    TRY(target_group_read(map, &job->static_targets));
    for (size_t i = first; i < job->static_targets.targets.len; i++) {
        AUTO(target_plan_deinit) struct target_plan plan = {0};
        TRY(target_plan_make(job, &job->static_targets.targets.items[i], &plan));
        const struct yaml_node *targets = place_of_key(map, "targets");
        if (plan.fault)
            return yaml_fault(targets->len ? targets->items[i - first] : targets, "%s", plan.fault);
    }
    return NULL;
}

static struct pyro_error *read_each(const struct config_reader *reader,
                                    const struct yaml_node *list, item_reader *read_item,
                                    struct scrape_job *job)
{
    yaml_each (item, list)
        TRY(read_item(reader, *item, job));
    return NULL;
}

// As in Prometheus, MB and MiB are both 2^20 bytes.
static struct pyro_error *read_size(const struct yaml_node *map, const char *text, size_t *out)
{
    static const char *const units[][2] = {{"B", ""}, {"KB", "KiB"}, {"MB", "MiB"}, {"GB", "GiB"}};
    size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits + strspn(text + digits, " ");
    for (size_t i = 0; digits && digits <= 10 && i < ARRAY_LEN(units); i++) {
        if (!strcasecmp(unit, units[i][0]) || !strcasecmp(unit, units[i][1])) {
            *out = (size_t)strtoull(text, NULL, 10) << 10 * i;
            return NULL;
        }
    }
    return yaml_fault(place_of_key(map, "body-size-limit"),
                      "body-size-limit must be a whole size, such as 10MB");
}

static struct pyro_error *check_job(const struct yaml_node *map, const struct scrape_job *job)
{
    if (!job->name)
        return yaml_fault(map, "a job needs a job-name");
    if (strcmp(job->scheme, "http") != 0 && strcmp(job->scheme, "https") != 0)
        return yaml_fault(place_of_key(map, "scheme"), "scheme must be http or https");
    if (!job->tenant)
        return NULL;
    return error_wrap(tenant_name_check(job->tenant), "line %zu: tenant",
                      place_of_key(map, "tenant")->line);
}

static struct pyro_error *read_job(const struct config_reader *reader, const struct yaml_node *map,
                                   struct scrape_job *job)
{
    *job = (struct scrape_job){
        .scheme = "http", .interval_ns = 10 * NS_PER_SEC, .timeout_ns = 15 * NS_PER_SEC};
    const struct yaml_node *enabled = NULL, *profiles = NULL, *rules = NULL;
    const struct yaml_node *statics = NULL, *files = NULL, *services = NULL, *clusters = NULL;
    const char *body_limit = "0";
    bool uses_deltas = false;
    const struct field fields[] = {{"job-name", FIELD_NAME, &job->name},
                                   {"tenant", FIELD_TEXT, &job->tenant},
                                   {"scheme", FIELD_NAME, &job->scheme},
                                   {"scrape-interval", FIELD_INTERVAL, &job->interval_ns},
                                   {"scrape-timeout", FIELD_INTERVAL, &job->timeout_ns},
                                   {"body-size-limit", FIELD_NAME, &body_limit},
                                   {"enabled-profiles", FIELD_LIST, &enabled},
                                   {"profiles", FIELD_MAP, &profiles},
                                   {"use-delta-profiles", FIELD_BOOL, &uses_deltas},
                                   {"relabel-configs", FIELD_LIST, &rules},
                                   {"static-configs", FIELD_LIST, &statics},
                                   {"file-sd-configs", FIELD_LIST, &files},
                                   {"http-sd-configs", FIELD_LIST, &services},
                                   {"kubernetes-sd-configs", FIELD_LIST, &clusters},
                                   {0}};
    TRY(read_with_http(reader, map, "a scrape job", fields, &job->http));
    TRY(check_job(map, job));
    TRY(read_size(map, body_limit, &job->body_limit));
    TRY(read_profiles(reader, profiles, enabled, uses_deltas, job));
    TRY(read_relabel_rules(reader, rules, &job->rules));
    TRY(read_each(reader, statics, read_static_group, job));
    TRY(read_each(reader, files, read_file_discovery, job));
    TRY(read_each(reader, services, read_http_discovery, job));
    TRY(read_each(reader, clusters, read_kube_discovery, job));
    if (!enabled || !enabled->len)
        log_warn(reader->log,
                 "line %zu: job %s has no enabled-profiles, so it scrapes only what a label "
                 "such as __profile_cpu_enabled asks for",
                 map->line, job->name);
    return NULL;
}

struct pyro_error *scrape_config_read(const struct yaml_node *jobs, const char *folder,
                                      const struct log *log, struct scrape_config **out)
{
    *out = NULL;
    TRY(jobs ? yaml_expect(jobs, YAML_LIST, "scrape-configs") : NULL);
    if (!jobs || !jobs->len)
        return NULL;
    AUTO(scrape_config_release) struct scrape_config *config = calloc(1, sizeof *config);
    if (!config || !vec_resize(&config->jobs, jobs->len))
        return error_no_memory();
    const struct config_reader reader = {&config->arena, folder, log};
    for (size_t i = 0; i < jobs->len; i++) {
        struct scrape_job *job = &config->jobs.items[i];
        TRY(read_job(&reader, jobs->items[i], job));
        if (!(job->duty = arena_printf(&config->arena, "scrape %.500s", job->name)))
            return error_no_memory();
        for (size_t earlier = 0; earlier < i; earlier++)
            if (!strcmp(config->jobs.items[earlier].name, job->name))
                return yaml_fault(jobs->items[i], "two jobs are named \"%.100s\"", job->name);
    }
    *out = TAKE(config);
    return NULL;
}

const char **scrape_config_duties(const struct scrape_config *config)
{
    size_t count = config ? config->jobs.len : 0;
    const char **duties = calloc(count + 1, sizeof *duties);
    for (size_t i = 0; duties && i < count; i++)
        duties[i] = config->jobs.items[i].duty;
    return duties;
}

static void job_deinit(struct scrape_job *job)
{
    vec_each (profile, &job->profiles) {
        vec_deinit(&profile->params);
        vec_deinit(&profile->sample_types);
    }
    vec_deinit(&job->profiles);
    relabel_rules_deinit(&job->rules);
    target_list_deinit(&job->static_targets);
    vec_deinit(&job->files);
    vec_deinit(&job->services);
    vec_deinit(&job->clusters);
}

void scrape_config_destroy(struct scrape_config *config)
{
    if (!config)
        return;
    vec_each (job, &config->jobs)
        job_deinit(job);
    vec_deinit(&config->jobs);
    arena_deinit(&config->arena);
    free(config);
}
