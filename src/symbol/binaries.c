#include "symbol/binaries.h"

#include <string.h>

#include "base/hash.h"
#include "symbol/module_parts.h"

// The size tells a stripped copy from the original, whose build id is the same.
static uint64_t identity_of(const struct module *module)
{
    const struct stat *status = module_status(module);
    const char *build_id = module_build_id(module);
    const uint64_t by_content[] = {(uint64_t)status->st_size,
                                   hash_bytes(build_id, strlen(build_id))};
    const uint64_t by_file[] = {(uint64_t)status->st_size, status->st_dev, status->st_ino,
                                (uint64_t)status->st_mtim.tv_sec,
                                (uint64_t)status->st_mtim.tv_nsec};
    return *build_id ? hash_bytes(by_content, sizeof by_content)
                     : hash_bytes(by_file, sizeof by_file);
}

struct binary *binaries_get(struct binaries *binaries, const struct module *module)
{
    uint64_t identity = identity_of(module);
    struct binary *binary = map_pointer(&binaries->by_identity, identity);
    if (!binary) {
        AUTO_FREE struct binary *fresh = calloc(1, sizeof *fresh);
        struct map_entry *entry = fresh ? map_put(&binaries->by_identity, identity) : NULL;
        if (!entry)
            return NULL;
        binary = entry->pointer = TAKE(fresh);
        binaries_renew(binaries, binary);
    }
    binary->used = ++binaries->lookups;
    return binary;
}

struct binary *binaries_find_key(const struct binaries *binaries, uint64_t key)
{
    map_each (entry, &binaries->by_identity)
        if (((struct binary *)entry->pointer)->key == key)
            return entry->pointer;
    return NULL;
}

void binaries_renew(struct binaries *binaries, struct binary *binary)
{
    name_cache_deinit(&binary->names);
    binary->key = ++binaries->last_key;
    binary->safe_detail = DETAIL_DWARF;
}

static void binary_destroy(struct binary *binary)
{
    debug_files_deinit(&binary->files);
    name_cache_deinit(&binary->names);
    free(binary);
}

void binaries_trim(struct binaries *binaries, size_t max_count, size_t max_bytes)
{
    for (;;) {
        struct binary *oldest = NULL;
        uint64_t identity = 0;
        size_t bytes = 0;
        map_each (entry, &binaries->by_identity) {
            struct binary *binary = entry->pointer;
            bytes += name_cache_bytes(&binary->names);
            if (!oldest || binary->used < oldest->used) {
                oldest = binary;
                identity = entry->key;
            }
        }
        if (!oldest || (binaries->by_identity.len <= max_count && bytes <= max_bytes))
            return;
        map_remove(&binaries->by_identity, identity);
        binary_destroy(oldest);
    }
}

void binaries_deinit(struct binaries *binaries)
{
    map_each (entry, &binaries->by_identity)
        binary_destroy(entry->pointer);
    map_deinit(&binaries->by_identity);
}
