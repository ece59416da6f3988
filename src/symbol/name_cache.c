#include "symbol/name_cache.h"

#include <string.h>

union answer {
    struct {
        uint32_t first;
        uint16_t count, detail;
    };
    uint64_t number;
};

static union answer find_answer(const struct name_cache *cache, uint64_t elf_vaddr)
{
    const struct map_entry *entry = map_find(&cache->answers, elf_vaddr);
    return (union answer){.number = entry ? entry->number : 0};
}

static bool add_string(struct name_cache *cache, const char *text, uint32_t *id)
{
    *id = intern_add(&cache->strings, text, strlen(text));
    return *id != INTERN_NONE;
}

bool name_cache_put(struct name_cache *cache, uint64_t elf_vaddr, enum detail detail,
                    const struct source_frames *frames)
{
    union answer answer = {{(uint32_t)cache->frames.len, (uint16_t)frames->count, detail}};
    for (size_t i = 0; i < frames->count; i++) {
        const struct source_frame *frame = &frames->items[i];
        struct cached_frame copy = {.line = frame->line, .start_line = frame->start_line};
        if (!add_string(cache, frame->name, &copy.name) ||
            !add_string(cache, frame->system_name, &copy.system_name) ||
            !add_string(cache, frame->file, &copy.file) || !vec_push(&cache->frames, copy))
            return false;
    }
    struct map_entry *entry = map_put(&cache->answers, elf_vaddr);
    if (entry)
        entry->number = answer.number;
    return entry != NULL;
}

enum detail name_cache_detail(const struct name_cache *cache, uint64_t elf_vaddr)
{
    return find_answer(cache, elf_vaddr).detail;
}

void name_cache_get(const struct name_cache *cache, uint64_t elf_vaddr, struct source_frames *out)
{
    union answer answer = find_answer(cache, elf_vaddr);
    for (out->count = 0; out->count < answer.count; out->count++) {
        const struct cached_frame *frame = &cache->frames.items[answer.first + out->count];
        out->items[out->count] = (struct source_frame){
            intern_data(&cache->strings, frame->name),
            intern_data(&cache->strings, frame->system_name),
            intern_data(&cache->strings, frame->file), frame->line, frame->start_line};
    }
}

size_t name_cache_bytes(const struct name_cache *cache)
{
    return cache->strings.key_bytes + cache->strings.keys.cap * sizeof(struct interned) +
           cache->strings.slot_count * sizeof(uint32_t) +
           cache->frames.cap * sizeof(struct cached_frame) +
           cache->answers.cap * sizeof(struct map_entry);
}

void name_cache_deinit(struct name_cache *cache)
{
    intern_deinit(&cache->strings);
    vec_deinit(&cache->frames);
    map_deinit(&cache->answers);
}
