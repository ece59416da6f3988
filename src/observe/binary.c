#include "observe/binary.h"

#include <string.h>

#include "base/hash.h"
#include "runtime/image.h"
#include "symbol/mapped_module.h"
#include "symbol/module_parts.h"
#include "unwind/code.h"
#include "unwind/go.h"

enum {
    MAX_SITES = 128 * 1024, // for one binary; about 12 MB
    SWEEP_EVERY = 256,      // new files, so that a stream of programs cannot use up descriptors
};

static void forget_sites(struct binary *binary)
{
    map_deinit(&binary->sites);
    arena_deinit(&binary->site_memory);
}

static void binary_destroy(struct binary *binary)
{
    forget_sites(binary);
    engine_unref(binary->engine);
    module_unref(binary->module);
    free(binary->path);
    free(binary);
}

static struct pyro_error *open_module(struct binary_cache *cache, pid_t tid, pid_t relative,
                                      const struct mapped_region *region, struct module **out)
{
    if (cache->max_open && cache->open_count >= cache->max_open) {
        cache->has_refused = true;
        return error_new(PYRO_ERROR_LIMIT, "too many files are open");
    }
    // A container's files are out of reach once its process has gone, but not through its parent.
    AUTO(error_release) struct pyro_error *error = module_open_mapped(tid, region, out);
    if (error && (!relative || pyro_error_code(error) != PYRO_ERROR_NOT_FOUND))
        return TAKE(error);
    TRY(error ? module_open_mapped(relative, region, out) : NULL);
    module_set_budget(*out, cache->tables);
    cache->open_count++;
    return NULL;
}

static struct binary *binary_create(struct binary_cache *cache, pid_t tid, pid_t relative,
                                    const struct mapped_region *region)
{
    struct binary *binary = calloc(1, sizeof *binary);
    if (!binary || !(binary->path = procfs_path_of(region))) {
        free(binary);
        return NULL;
    }
    binary->identity.device = region->device;
    binary->identity.inode = region->inode;
    log_failure(cache->log, LOG_LEVEL_DEBUG,
                error_wrap(open_module(cache, tid, relative, region, &binary->module),
                           "no names for %s", binary->path));
    if (binary->module) {
        struct image image = {module_elf(binary->module), binary->path};
        log_failure(cache->log, LOG_LEVEL_DEBUG, engine_recognise(&image, &binary->engine));
    }
    return binary;
}

// A file that was rewritten in place, or that could not be read before, gets a new entry. The old
// one stays for the regions that use it.
static bool is_current(const struct binary *binary, const struct mapped_region *region)
{
    return binary->identity.device == region->device && binary->identity.inode == region->inode &&
           binary->module && !module_has_changed(binary->module);
}

struct binary *binary_cache_seek(struct binary_cache *cache, pid_t tid, pid_t relative,
                                 const struct mapped_region *region)
{
    if (!region->inode && strcmp(region->path, "[vdso]") != 0)
        return NULL;
    if (cache->count >= cache->sweep_at)
        binary_cache_sweep(cache);
    struct map_entry *entry =
        map_put(&cache->by_identity, hash_u64(region->device) ^ region->inode);
    if (!entry)
        return NULL;
    struct binary *binary = entry->pointer;
    while (binary && !is_current(binary, region))
        binary = binary->next;
    if (!binary) {
        if (!(binary = binary_create(cache, tid, relative, region)))
            return NULL;
        binary->next = entry->pointer;
        entry->pointer = binary;
        cache->count++;
    }
    binary->users++;
    binary->idle = false;
    return binary;
}

struct binary *binary_cache_get(struct binary_cache *cache, pid_t tid,
                                const struct mapped_region *region)
{
    return binary_cache_seek(cache, tid, 0, region);
}

#define each_binary(binary, cache)                                                                 \
    map_each (entry_, &(cache)->by_identity)                                                       \
        for (struct binary *binary = entry_->pointer; binary; binary = binary->next)

static size_t site_bytes_of(const struct binary *binary)
{
    return arena_size(&binary->site_memory) + binary->sites.cap * sizeof(struct map_entry);
}

size_t binary_cache_site_bytes(const struct binary_cache *cache)
{
    size_t bytes = 0;
    each_binary (binary, cache)
        bytes += site_bytes_of(binary);
    return bytes;
}

void binary_cache_trim(struct binary_cache *cache, size_t table_bytes, size_t site_bytes)
{
    size_t sites_take = binary_cache_site_bytes(cache);
    for (int pass = 0; pass < 2; pass++) {
        each_binary (binary, cache) {
            bool is_spared = binary->is_hot && !pass;
            binary->is_hot = false;
            if (is_spared ||
                (table_bytes && cache->tables->used <= table_bytes && sites_take <= site_bytes))
                continue;
            sites_take -= site_bytes_of(binary);
            forget_sites(binary); // their rules point into the tables
            if (binary->module)
                module_forget_tables(binary->module);
        }
    }
}

// Under a limit, a file counts until it is closed, which is not before its samples have their
// names.
static bool is_in_use(const struct binary_cache *cache, const struct binary *binary)
{
    return binary->users ||
           (cache->max_open && binary->module && !module_is_unshared(binary->module));
}

// Returns the list without its idle members.
static struct binary *sweep_list(struct binary_cache *cache, struct binary *first)
{
    for (struct binary **link = &first, *binary; (binary = *link);) {
        if (binary->idle) {
            *link = binary->next;
            cache->open_count -= binary->module != NULL;
            binary_destroy(binary);
            cache->count--;
        } else {
            binary->idle = !is_in_use(cache, binary);
            link = &binary->next;
        }
    }
    return first;
}

void binary_cache_sweep(struct binary_cache *cache)
{
    AUTO(vec_deinit) VEC(uint64_t) emptied = {0};
    map_each (entry, &cache->by_identity)
        if (!(entry->pointer = sweep_list(cache, entry->pointer)))
            (void)vec_push(&emptied, entry->key); // an empty entry that stays does no harm
    vec_each (key, &emptied)
        map_remove(&cache->by_identity, *key);
    cache->sweep_at = cache->count + SWEEP_EVERY;
}

void binary_cache_deinit(struct binary_cache *cache)
{
    map_each (entry, &cache->by_identity) {
        for (struct binary *binary = entry->pointer, *next; binary; binary = next) {
            next = binary->next;
            binary_destroy(binary);
        }
    }
    map_deinit(&cache->by_identity);
}

static size_t read_code(void *module, uint64_t elf_vaddr, void *out, size_t len)
{
    // Near the end of a segment, fewer bytes are there.
    while (len && !module_read_code(module, elf_vaddr, out, len))
        len = len > 16 ? len / 2 : len - 1;
    return len;
}

static void find_rule(struct module *module, uint64_t pc, bool interrupted,
                      struct unwind_rule *rule)
{
    struct unwind_code code = {.read = read_code, .context = module, .entry = module_entry(module)};
    struct go_frame go;
    if (module_find_go_frame(module, instruction_of(pc, interrupted), &go) &&
        !code_is_sigreturn(&code, pc, interrupted)) {
        go_frame_rule(&go, interrupted, rule);
        return;
    }
    code.eh_frame = module_eh_frame(module);
    code.debug_frame = module_debug_frame(module);
    code_find_rule(&code, pc, interrupted, rule);
}

struct site *binary_site(struct binary *binary, uint64_t pc, bool interrupted)
{
    binary->is_hot = true;
    uint64_t key = pc << 1 | interrupted;
    struct site *site = map_pointer(&binary->sites, key);
    if (site)
        return site;
    if (binary->sites.len >= MAX_SITES)
        forget_sites(binary);
    site = arena_array(&binary->site_memory, struct site, 1);
    struct map_entry *entry = site ? map_put(&binary->sites, key) : NULL;
    if (!entry)
        return NULL;
    if (binary->module)
        find_rule(binary->module, pc, interrupted, &site->rule);
    site->address = instruction_of(pc, interrupted || site->rule.is_planted);
    return entry->pointer = site;
}
