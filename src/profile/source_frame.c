#include "profile/source_frame.h"

uint32_t location_of_frames(struct pyro_profile *profile, uint32_t mapping, uint64_t address,
                            const struct source_frames *frames)
{
    struct line lines[MAX_INLINE_DEPTH];
    size_t count = 0;
    for (size_t i = frames->count; i-- > 0;) {
        const struct source_frame *frame = &frames->items[i];
        if (!*frame->name)
            continue;
        struct function function = {.start_line = frame->start_line};
        function.name = profile_add_repaired(profile, frame->name);
        function.system_name = profile_add_repaired(profile, frame->system_name);
        function.file = profile_add_repaired(profile, frame->file);
        lines[count++] = (struct line){profile_add_function(profile, function), frame->line};
    }
    return profile_add_location(profile, mapping, address, lines, count);
}
