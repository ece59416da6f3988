// A profile's stacks as people read them: function names from the root, inlined calls included.
#pragma once

#include "base/buf.h"
#include "profile/profile.h"

/** Appends the name of a frame that has no symbol, such as "libz.so.1+0x3a40". */
void frame_name_unnamed(struct buf *out, const char *module_path, uint64_t offset);

/** Whether a name came from frame_name_unnamed() or is FRAME_UNKNOWN. */
bool frame_is_unnamed(const char *name);

/** One function of a location. What is unknown is "" or 0. */
struct frame {
    const char *name, *file;
    const char *binary; // the file of its mapping
    uint32_t line;
    bool is_among_binaries; // the profile has mappings, so a frame without one is not native
};

static inline size_t location_frame_count(const struct location *location)
{
    return location->line_count ?: 1;
}

/** Counts from the outermost. A name that has to be made up lives in `storage`. */
struct frame location_frame(const struct pyro_profile *profile, const struct location *location,
                            size_t index, struct buf *storage);

/** Appends any bytes to name a frame by, or returns false to leave it out of its stacks. */
struct frame_renamer {
    bool (*rename)(void *context, const struct frame *frame, struct buf *name);
    void *context;
};

/** The displayed names of a profile's locations. Frames of equal name have equal ids. */
struct frame_names {
    struct frame_renamer renamer; // optional; set it before frame_names_init()
    const struct pyro_profile *profile;
    struct intern names;
    VEC(uint32_t) of_locations; // every location's name ids, outermost first
    VEC(size_t) starts;         // where each location's ids begin, and one more for the end
    VEC(uint32_t) stack;        // the result of frame_names_of_stack()
};

/** `names` must be zeroed otherwise. `profile` must outlive it. */
struct pyro_error *frame_names_init(struct frame_names *names, const struct pyro_profile *profile);
void frame_names_deinit(struct frame_names *names);

/** Fills names->stack with the name ids of a stack, root first. */
struct pyro_error *frame_names_of_stack(struct frame_names *names, uint32_t stack);

static inline const char *frame_name(const struct frame_names *names, uint32_t id)
{
    return intern_data(&names->names, id);
}
