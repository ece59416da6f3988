#include "symbol/own_names.h"

#include <stdatomic.h>
#include <string.h>

#include "profile/rewrite.h"
#include "symbol/demangle.h"
#include "symbol/locations.h"
#include "symbol/module_parts.h"
#include "symbol/symbol_table.h"

struct kept {
    struct module *module;
    struct kept *next;
};

static _Atomic(struct kept *) newest; // the list only grows, so it needs no lock

static bool is_same_file(const struct module *a, const struct module *b)
{
    const struct stat *x = module_status(a), *y = module_status(b);
    return !strcmp(module_path(a), module_path(b)) &&
           !strcmp(module_build_id(a), module_build_id(b)) && x->st_dev == y->st_dev &&
           x->st_ino == y->st_ino && !module_has_changed(a);
}

struct module *own_names_keep(struct module *module)
{
    for (struct kept *kept = newest; kept; kept = kept->next) {
        if (is_same_file(kept->module, module)) {
            module_unref(module);
            return kept->module;
        }
    }
    struct kept *kept = malloc(sizeof *kept);
    if (kept) {
        *kept = (struct kept){module, newest};
        while (!atomic_compare_exchange_weak(&newest, &kept->next, kept))
            continue;
    }
    return module;
}

static struct module *find_module(const struct pyro_profile *profile, const struct mapping *mapping)
{
    for (struct kept *kept = newest; kept; kept = kept->next)
        if (!strcmp(module_path(kept->module), profile_string(profile, mapping->file)) &&
            !strcmp(module_build_id(kept->module), profile_string(profile, mapping->build_id)))
            return kept->module;
    return NULL;
}

static void name_mapping(struct rewrite *rewrite, uint32_t mapping, uint32_t *locations)
{
    const struct pyro_profile *profile = rewrite->from;
    struct module *module = find_module(profile, profile_mapping(profile, mapping));
    if (!module)
        return;
    AUTO(symbol_table_deinit) struct symbol_table symbols = {0};
    symbol_table_add_full(&symbols, module_elf(module));
    symbol_table_add_dynamic(&symbols, module_elf(module));
    symbol_table_sort(&symbols);
    for (uint32_t id = 1; id < intern_count(&profile->locations); id++) {
        const struct location *location = profile_location(profile, id);
        if (location->mapping != mapping || location->line_count)
            continue;
        AUTO(arena_deinit) struct arena strings = {0};
        struct source_frames frames = {.count = 1, .items = {{"", "", ""}}};
        uint64_t start = function_start_in_module(module, location->address);
        const char *symbol = symbol_table_find(&symbols, location->address, start);
        if (symbol)
            frame_set_symbol(&frames.items[0], symbol, &strings);
        locations[id] = location_in_module(rewrite->to, module, location->address, &frames);
    }
}

struct pyro_error *own_names_resolve(struct pyro_profile *profile)
{
    AUTO(rewrite_deinit) struct rewrite rewrite = {0};
    TRY(rewrite_init(&rewrite, profile));
    AUTO_FREE uint32_t *locations = calloc(intern_count(&profile->locations), sizeof *locations);
    if (!locations)
        return error_no_memory();
    for (uint32_t mapping = 1; mapping < intern_count(&profile->mappings); mapping++)
        name_mapping(&rewrite, mapping, locations);
    for (uint32_t id = 1; id < intern_count(&profile->locations); id++)
        if (!locations[id])
            locations[id] = rewrite_location(&rewrite, id);
    TRY(rewrite_samples(&rewrite, locations));
    return rewrite_commit(&rewrite);
}
