// Each process has names of its own. Forked workers allocate alike, so in two of them different
// code often has one address, which a frame's check was not made to tell apart.
#include <string.h>

#include "base/utf8.h"
#include "runtime/state.h"

// The runtimes of an engine share a budget.
enum {
    ENGINE_BUDGET = 16 << 20,
    LEAST_BUDGET = 128 << 10,
    BYTES_PER_ENTRY = 128, // in the tables, beside what the arena holds
};

void frame_cache_deinit(struct frame_cache *cache)
{
    intern_deinit(&cache->codes);
    intern_deinit(&cache->places);
    vec_deinit(&cache->of_codes);
    vec_deinit(&cache->of_places);
    arena_deinit(&cache->memory);
}

static void make_room(struct frame_cache *cache, const struct engine *engine)
{
    size_t entries = cache->of_codes.len + cache->of_places.len;
    size_t bytes = arena_size(&cache->memory) + entries * BYTES_PER_ENTRY;
    if (bytes > MAX((size_t)LEAST_BUDGET, ENGINE_BUDGET / engine->references))
        frame_cache_deinit(cache);
}

static const char *repaired(struct arena *arena, const char *text)
{
    if (!text)
        return "";
    size_t len = strlen(text);
    if (utf8_valid(text, len))
        return text;
    AUTO(buf_deinit) struct buf valid = {0};
    utf8_repair(&valid, text, len);
    return arena_strdup(arena, buf_str(&valid));
}

static const struct code_names *names_of(struct runtime *runtime, const struct runtime_frame *frame)
{
    struct frame_cache *cache = &runtime->state->frames;
    struct runtime_frame key = {frame->code, frame->owner, 0, frame->check, frame->flags};
    uint32_t id = intern_find(&cache->codes, &key, sizeof key);
    if (id != INTERN_NONE)
        return &cache->of_codes.items[id];

    struct code_names names = {0};
    if (!runtime->engine->language->describe(runtime, frame, &cache->memory, &names) ||
        !(names.name = repaired(&cache->memory, names.name)) ||
        !(names.file = repaired(&cache->memory, names.file)) || !vec_reserve(&cache->of_codes, 1) ||
        intern_add(&cache->codes, &key, sizeof key) == INTERN_NONE)
        return NULL;
    cache->of_codes.items[cache->of_codes.len] = names;
    return &cache->of_codes.items[cache->of_codes.len++];
}

bool runtime_name(struct runtime *runtime, const struct runtime_frame *frame,
                  struct named_frame *out)
{
    struct frame_cache *cache = &runtime->state->frames;
    struct runtime_frame key = *frame;
    key.anchor = 0;
    uint32_t id = intern_find(&cache->places, &key, sizeof key);
    if (id != INTERN_NONE) {
        *out = cache->of_places.items[id];
        return true;
    }

    make_room(cache, runtime->engine);
    const struct code_names *names = names_of(runtime, frame);
    if (!names)
        return false;
    *out = (struct named_frame){names->name, names->file, names->first_line,
                                runtime->engine->language->find_line(runtime, names, frame)};
    if (vec_reserve(&cache->of_places, 1) &&
        intern_add(&cache->places, &key, sizeof key) != INTERN_NONE)
        cache->of_places.items[cache->of_places.len++] = *out;
    return true;
}
