#include "symbol/resolve.h"

#include "profile/rewrite.h"

static struct module *module_to_ask(const struct map *modules, const struct location *location)
{
    return location->line_count ? NULL : map_pointer(modules, location->mapping);
}

struct pyro_error *symbolizer_resolve(struct symbolizer *symbolizer, const struct map *modules,
                                      int64_t deadline_ns, struct pyro_profile *profile)
{
    uint32_t count = intern_count(&profile->locations), asked = 0;
    AUTO(arena_deinit) struct arena scratch = {0};
    struct code_address *addresses = arena_array(&scratch, struct code_address, count);
    uint32_t *named = arena_array(&scratch, uint32_t, count);
    uint32_t *locations = arena_array(&scratch, uint32_t, count);
    if (!addresses || !named || !locations)
        return error_no_memory();
    for (uint32_t id = 1; id < count; id++) {
        const struct location *location = profile_location(profile, id);
        addresses[asked] =
            (struct code_address){module_to_ask(modules, location), location->address};
        asked += addresses[asked].module != NULL;
    }
    AUTO(rewrite_deinit) struct rewrite rewrite = {0};
    TRY(rewrite_init(&rewrite, profile));
    TRY(symbolizer_locate(symbolizer, addresses, asked, deadline_ns, rewrite.to, named));
    for (uint32_t id = 1; id < count; id++)
        locations[id] = module_to_ask(modules, profile_location(profile, id))
                            ? *named++
                            : rewrite_location(&rewrite, id);
    TRY(rewrite_samples(&rewrite, locations));
    return rewrite_commit(&rewrite);
}
