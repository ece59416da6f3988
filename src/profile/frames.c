#include "profile/frames.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "base/utf8.h"

void frame_name_unnamed(struct buf *out, const char *module_path, uint64_t offset)
{
    const char *module = path_basename(module_path);
    module = *module ? module : FRAME_UNKNOWN;
    // No real file has a longer name, and every address in the module repeats it.
    size_t len = strnlen(module, NAME_MAX + 1);
    len = len > NAME_MAX ? utf8_valid_prefix(module, NAME_MAX) : len;
    buf_printf(out, "%.*s+0x%" PRIx64, (int)len, module, offset);
}

bool frame_is_unnamed(const char *name)
{
    const char *plus = strrchr(name, '+');
    if (plus && !strncmp(plus, "+0x", 3) && plus[3])
        return !plus[3 + strspn(plus + 3, "0123456789abcdef")];
    return !strcmp(name, FRAME_UNKNOWN);
}

struct frame location_frame(const struct pyro_profile *profile, const struct location *location,
                            size_t index, struct buf *storage)
{
    const struct mapping *mapping = profile_mapping(profile, location->mapping);
    struct line line =
        location->line_count ? location->lines[location->line_count - 1 - index] : (struct line){0};
    const struct function *function = profile_function(profile, line.function);
    struct frame frame = {profile_string(profile, function->name ?: function->system_name),
                          profile_string(profile, function->file),
                          profile_string(profile, mapping->file), line.line,
                          intern_count(&profile->mappings) > 1};
    if (function->name || function->system_name)
        return frame;
    storage->len = 0;
    if (location->mapping || location->address)
        frame_name_unnamed(storage, frame.binary, location_file_offset(location, mapping));
    frame.name = storage->len ? buf_str(storage) : FRAME_UNKNOWN;
    return frame;
}

static bool push_name(struct frame_names *names, const void *name, size_t len)
{
    uint32_t id = intern_add(&names->names, name, len);
    return id != INTERN_NONE && vec_push(&names->of_locations, id);
}

static bool push_location(struct frame_names *names, const struct location *location)
{
    AUTO(buf_deinit) struct buf storage = {0};
    AUTO(buf_deinit) struct buf renamed = {0};
    const struct frame_renamer *renamer = &names->renamer;
    bool ok = true;
    for (size_t i = 0; ok && i < location_frame_count(location); i++) {
        struct frame frame = location_frame(names->profile, location, i, &storage);
        renamed.len = 0;
        if (!renamer->rename)
            ok = push_name(names, frame.name, strlen(frame.name));
        else if (renamer->rename(renamer->context, &frame, &renamed))
            ok = push_name(names, buf_str(&renamed), renamed.len);
    }
    return ok && !storage.failed && !renamed.failed;
}

struct pyro_error *frame_names_init(struct frame_names *names, const struct pyro_profile *profile)
{
    names->profile = profile;
    if (!vec_push(&names->starts, 0))
        return error_no_memory();
    for (uint32_t id = 0; id < intern_count(&profile->locations); id++)
        if (!push_location(names, profile_location(profile, id)) ||
            !vec_push(&names->starts, names->of_locations.len))
            return error_no_memory();
    return NULL;
}

void frame_names_deinit(struct frame_names *names)
{
    intern_deinit(&names->names);
    vec_deinit(&names->of_locations);
    vec_deinit(&names->starts);
    vec_deinit(&names->stack);
}

struct pyro_error *frame_names_of_stack(struct frame_names *names, uint32_t stack)
{
    size_t depth;
    const uint32_t *locations = profile_stack(names->profile, stack, &depth);
    names->stack.len = 0;
    while (depth-- > 0) {
        const size_t *start = &names->starts.items[locations[depth]];
        for (size_t at = start[0]; at < start[1]; at++)
            if (!vec_push(&names->stack, names->of_locations.items[at]))
                return error_no_memory();
    }
    return NULL;
}
