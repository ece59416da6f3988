#include "query/origins.h"

#include <string.h>

#include "query/lens.h"

struct origin {
    bool is_known;
    enum code_kind kind;
    uint32_t file, module; // in `texts`
};

void origins_deinit(struct origins *origins)
{
    vec_deinit(&origins->of_names);
    intern_deinit(&origins->texts);
}

bool origins_know(const struct origins *origins, uint32_t name)
{
    return name < origins->of_names.len && origins->of_names.items[name].is_known;
}

static struct pyro_error *learn(struct origins *origins, const struct intern *names,
                                const struct frame *frame, enum frame_grouping grouping,
                                struct buf *module)
{
    module->len = 0;
    if (grouping)
        frame_module(frame, module);
    const char *name = frame_group(frame, buf_str(module), grouping);
    uint32_t id = intern_find(names, name, strlen(name));
    if (id == INTERN_NONE || origins_know(origins, id))
        return NULL;
    if (!grouping)
        frame_module(frame, module);
    const char *file = grouping == FRAMES_BY_MODULE ? "" : frame->file;
    struct origin origin = {true, frame_kind(frame),
                            intern_add(&origins->texts, file, strlen(file)),
                            intern_add(&origins->texts, buf_str(module), module->len)};
    if (origin.file == INTERN_NONE || origin.module == INTERN_NONE)
        return error_no_memory();
    origins->of_names.items[id] = origin;
    return buf_error(module);
}

struct pyro_error *origins_find(struct origins *origins, const struct intern *names,
                                const struct pyro_profile *symbols, enum frame_grouping grouping)
{
    AUTO(buf_deinit) struct buf storage = {0};
    AUTO(buf_deinit) struct buf module = {0};
    if (!vec_resize(&origins->of_names, intern_count(names)))
        return error_no_memory();
    for (uint32_t id = 0; id < intern_count(&symbols->locations); id++) {
        const struct location *location = profile_location(symbols, id);
        for (size_t i = 0; i < location_frame_count(location); i++) {
            struct frame frame = location_frame(symbols, location, i, &storage);
            TRY(learn(origins, names, &frame, grouping, &module));
        }
    }
    return buf_error(&storage);
}

struct pyro_error *origins_describe(const struct origins *origins, uint32_t name,
                                    struct arena *arena, struct top_function *out)
{
    out->file = out->module = "";
    if (!origins_know(origins, name))
        return NULL;
    const struct origin *origin = &origins->of_names.items[name];
    out->kind = origin->kind;
    out->file = arena_strdup(arena, intern_data(&origins->texts, origin->file));
    out->module = arena_strdup(arena, intern_data(&origins->texts, origin->module));
    return out->file && out->module ? NULL : error_no_memory();
}
