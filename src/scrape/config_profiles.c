// A job's `profiles` and `enabled-profiles`.
#include <string.h>

#include "scrape/config_parts.h"

#define ROOT "/debug/pprof/"
#define MAX_PROFILES 32

// The series have the names that Alloy gives them, which are those that Profiles Drilldown knows.
static const struct {
    const char *name, *series_name, *path, *delta_path;
} standard[] = {
    {"cpu", "process_cpu", ROOT "profile", NULL},
    {"mem", "memory", ROOT "heap", ROOT "delta_heap"},
    {"goroutines", "goroutine", ROOT "goroutine", NULL},
    {"mutex", "mutex", ROOT "mutex", ROOT "delta_mutex"},
    {"block", "block", ROOT "block", ROOT "delta_block"},
    {"wall", "wall", ROOT "wall", NULL},
};

static struct profile_config *find_profile(const struct scrape_job *job, const char *name)
{
    vec_each (profile, &job->profiles)
        if (!strcmp(profile->name, name))
            return profile;
    return NULL;
}

static struct pyro_error *add_standard(bool uses_deltas, struct scrape_job *job)
{
    for (size_t i = 0; i < ARRAY_LEN(standard); i++) {
        const char *name = standard[i].name, *delta_path = standard[i].delta_path;
        struct profile_config profile = {.name = name,
                                         .series_name = standard[i].series_name,
                                         .path = uses_deltas && delta_path ? delta_path
                                                                           : standard[i].path,
                                         .is_timed = !strcmp(name, "cpu") || !strcmp(name, "wall")};
        if (!vec_push(&job->profiles, profile))
            return error_no_memory();
    }
    return NULL;
}

static struct pyro_error *read_params(const struct config_reader *reader,
                                      const struct yaml_node *map, struct profile_config *profile)
{
    for (size_t i = 0; map && i < map->len; i++) {
        struct text_list values = {0};
        TRY(read_texts(reader, map->items[i], "a parameter", &values));
        const char *name = arena_strdup(reader->arena, map->keys[i]->text);
        for (size_t j = 0; j < values.len; j++)
            if (!name || !vec_push(&profile->params, (struct url_param){name, values.items[j]}))
                return error_no_memory();
    }
    return NULL;
}

// Names, units and rates come from the profile itself, so only `cumulative` has an effect.
static struct pyro_error *read_sample_types(const struct config_reader *reader,
                                            const struct yaml_node *map,
                                            struct profile_config *profile)
{
    for (size_t i = 0; map && i < map->len; i++) {
        struct sample_type_rule rule = {.type = arena_strdup(reader->arena, map->keys[i]->text)};
        const struct field fields[] = {{"cumulative", FIELD_BOOL, &rule.is_cumulative}, {0}};
        TRY(read_leniently(reader, map->items[i], "a sample type", fields, NULL));
        if (!rule.type || !vec_push(&profile->sample_types, rule))
            return error_no_memory();
    }
    return NULL;
}

static struct pyro_error *add_custom(const struct config_reader *reader,
                                     const struct yaml_node *key, struct scrape_job *job)
{
    if (!label_name_is_valid(key->text))
        return yaml_fault(key, "a profile's name must be letters, digits and _");
    if (job->profiles.len == MAX_PROFILES)
        return yaml_fault(key, "a job may have at most %d profiles", MAX_PROFILES);
    const char *name = arena_strdup(reader->arena, key->text);
    if (!name || !vec_push(&job->profiles, (struct profile_config){name, name}))
        return error_no_memory();
    return NULL;
}

static struct pyro_error *read_profile(const struct config_reader *reader,
                                       const struct yaml_node *key, const struct yaml_node *map,
                                       struct scrape_job *job)
{
    if (!find_profile(job, key->text))
        TRY(add_custom(reader, key, job));
    struct profile_config *profile = find_profile(job, key->text);
    const struct yaml_node *params = NULL, *sample_types = NULL;
    const struct field fields[] = {{"path", FIELD_NAME, &profile->path},
                                   {"params", FIELD_MAP, &params},
                                   {"sample-types", FIELD_MAP, &sample_types},
                                   {0}};
    TRY(read_leniently(reader, map, "a profile", fields, NULL));
    if (!profile->path)
        return yaml_fault(key, "the profile \"%s\" is not a standard one, and needs a path",
                          profile->name);
    if (strchr(profile->path, '?'))
        return yaml_fault(place_of_key(map, "path"), "put what follows the ? under params");
    TRY(read_params(reader, params, profile));
    return read_sample_types(reader, sample_types, profile);
}

struct pyro_error *read_profiles(const struct config_reader *reader,
                                 const struct yaml_node *profiles, const struct yaml_node *enabled,
                                 bool uses_deltas, struct scrape_job *job)
{
    TRY(add_standard(uses_deltas, job));
    for (size_t i = 0; profiles && i < profiles->len; i++)
        TRY(read_profile(reader, profiles->keys[i], profiles->items[i], job));
    yaml_each (name, enabled) {
        struct profile_config *profile = find_profile(job, (*name)->text);
        if (!profile)
            return yaml_fault(*name,
                              "there is no profile \"%.100s\"; use cpu, mem, goroutines, mutex, "
                              "block or wall, or describe it under profiles",
                              (*name)->text);
        profile->is_enabled = true;
    }
    return NULL;
}
