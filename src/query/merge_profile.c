// Merges the profiles of a query into one, at the level of lines and addresses.
#include <string.h>

#include "base/clock.h"
#include "profile/profile_type.h"
#include "query/scan.h"
#include "store/location_copier.h"

static struct pyro_error *add_to_profile(void *context, const struct dictionary *dictionary,
                                         const int64_t *sums, size_t count)
{
    struct pyro_profile *profile = context;
    AUTO(location_copier_deinit) struct location_copier copier = {0};
    TRY(location_copier_init(&copier, dictionary->symbols, profile));
    const struct trie_node *stacks = dictionary->stacks.nodes.items;
    AUTO(vec_deinit) VEC(uint32_t) locations = {0};
    for (uint32_t stack = 0; stack < count; stack++) {
        if (!sums[stack])
            continue;
        locations.len = 0;
        for (uint32_t node = stack; node; node = stacks[node].parent)
            if (!vec_push(&locations, location_copy(&copier, stacks[node].key)))
                return error_no_memory();
        profile_add_sample(profile, profile_add_stack(profile, locations.items, locations.len), 0,
                           &sums[stack]);
    }
    return profile_error(profile);
}

// Periods are not stored, as they differ between uploads. These are what Pyroscope's clients get.
static int64_t nominal_period(const struct profile_type *type)
{
    if (!strcmp(type->name, "process_cpu"))
        return NS_PER_SEC;
    return !strcmp(type->name, "memory") ? 512 * 1024 : 1;
}

static struct pyro_error *describe(struct pyro_profile *profile, const struct query *query)
{
    AUTO(arena_deinit) struct arena scratch = {0};
    struct profile_type type;
    TRY(profile_type_parse(query->profile_type, &scratch, &type));
    profile_add_type(profile, type.sample_type, type.sample_unit);
    profile->period_type.type = profile_add_string(profile, type.period_type);
    profile->period_type.unit = profile_add_string(profile, type.period_unit);
    profile->period = nominal_period(&type);
    if (__builtin_mul_overflow(query->end_ms, NS_PER_MS, &profile->time_ns))
        profile->time_ns = 0;
    return profile_error(profile);
}

struct pyro_error *query_profile(struct store *store, const struct query *query,
                                 struct pyro_profile **out)
{
    TRY(query_check(query, true));
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(profile_create(&profile));
    TRY(describe(profile, query));
    TRY(query_sum(store, query, add_to_profile, profile));
    *out = TAKE(profile);
    return NULL;
}
