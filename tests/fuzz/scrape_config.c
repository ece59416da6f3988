// Reads a list of jobs, and relabels their static targets. Nothing is fetched.
#include <string.h>

#include "format/yaml.h"
#include "scrape/target_plan.h"

static void plan(const struct scrape_job *job, const struct label_set *target)
{
    AUTO(target_plan_deinit) struct target_plan plan = {0};
    AUTO(error_release) struct pyro_error *error = target_plan_make(job, target, &plan);
    if (error || plan.fault)
        return;
    vec_each (profile, &plan.profiles)
        if (strncmp(profile->url, "http", 4) != 0 || strpbrk(profile->url, " \r\n#"))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO(arena_deinit) struct arena arena = {0};
    AUTO(scrape_config_release) struct scrape_config *config = NULL;
    const struct yaml_node *root;
    AUTO(error_release) struct pyro_error *error = yaml_read(data, len, &arena, &root);
    if (error || (error = scrape_config_read(root, "/nonexistent", NULL, &config)) || !config)
        return 0;
    arena_deinit(&arena); // the configuration must not point into the tree
    vec_each (job, &config->jobs)
        for (size_t i = 0; i < MIN(job->static_targets.targets.len, 4); i++)
            plan(job, &job->static_targets.targets.items[i]);
    return 0;
}
