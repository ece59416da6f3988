#include "runtime/locate.h"

#include <string.h>

#include "base/hash.h"
#include "base/procfs.h"
#include "runtime/language.h"

enum {
    MAX_FILES = 4096
};

struct known_file {
    struct engine *engine;
    uint64_t code_shift; // elf_vaddr - file_offset, for the mapping that was looked at
};

void engine_cache_deinit(struct engine_cache *cache)
{
    map_each (entry, &cache->files) {
        struct known_file *file = entry->pointer;
        if (file)
            engine_unref(file->engine);
        free(file);
    }
    map_deinit(&cache->files);
}

static uint64_t code_shift(const struct elf_file *elf, const struct mapped_region *region)
{
    elf_each_segment (segment, elf)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            region->file_offset < segment->p_offset + segment->p_filesz)
            return segment->p_vaddr - segment->p_offset;
    return 0;
}

struct search {
    struct engine_cache *cache;
    pid_t pid;
    struct located_engine found;
    struct pyro_error *error;
};

static struct pyro_error *examine(struct search *search, const struct mapped_region *region,
                                  uint64_t key)
{
    int fd = procfs_open_mapped(search->pid, region);
    if (fd < 0)
        return NULL;
    AUTO(elf_file_release) struct elf_file *elf = NULL;
    pyro_error_destroy(elf_file_open(fd, &elf));
    AUTO_FREE char *path = procfs_path_of(region);
    AUTO_FREE struct known_file *file = calloc(1, sizeof *file);
    struct map_entry *entry = path && file ? map_put(&search->cache->files, key) : NULL;
    if (!entry)
        return error_no_memory();
    if (elf)
        TRY(engine_recognise(&(struct image){elf, path}, &file->engine));
    if (file->engine) {
        file->code_shift = code_shift(elf, region);
        entry->pointer = TAKE(file);
    }
    return NULL;
}

static void visit(void *context, const struct mapped_region *region)
{
    struct search *search = context;
    const struct engine *best = search->found.engine;
    if (!region->inode || search->error || (best && !best->refusal))
        return;
    // A new file may get the inode of a deleted one, but hardly its path and size too.
    uint64_t identity[] = {region->device, region->inode, region->file_offset,
                           region->end - region->start,
                           hash_bytes(region->path, strlen(region->path))};
    uint64_t key = hash_bytes(identity, sizeof identity);
    if (!map_find(&search->cache->files, key))
        search->error = examine(search, region, key);
    const struct known_file *file = map_pointer(&search->cache->files, key);
    if (file && (!best || !file->engine->refusal))
        search->found = (struct located_engine){file->engine, region->start - region->file_offset -
                                                                  file->code_shift};
}

struct pyro_error *engine_locate(struct engine_cache *cache, pid_t pid, struct located_engine *out)
{
    if (cache->files.len >= MAX_FILES)
        engine_cache_deinit(cache);
    struct search search = {cache, pid};
    TRY(procfs_regions(pid, visit, &search));
    *out = search.found;
    return search.error;
}

struct pyro_error *runtime_open(pid_t pid, struct runtime **out)
{
    AUTO(remote_close) struct remote memory;
    remote_open(&memory, pid);
    TRY(remote_check(&memory));
    AUTO(engine_cache_deinit) struct engine_cache cache = {0};
    struct located_engine found = {0};
    TRY(engine_locate(&cache, memory.through, &found));
    if (!found.engine)
        return error_new(PYRO_ERROR_NOT_FOUND, "process %d runs no Python, Ruby or PHP", pid);
    if (found.engine->refusal)
        return error_new(PYRO_ERROR_UNSUPPORTED, "%s", found.engine->refusal);
    AUTO(runtime_release) struct runtime *runtime = NULL;
    TRY(runtime_create(found.engine, pid, found.bias, NULL, &runtime));
    TRY(runtime_check_layout(runtime));
    *out = TAKE(runtime);
    return NULL;
}
