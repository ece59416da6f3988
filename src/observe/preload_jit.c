#include "observe/preload_jit.h"

#include <string.h>

#include "base/clock.h"
#include "base/procfs.h"

enum {
    MAX_LOOKS = 7
};
#define FIRST_PAUSE_NS (10 * NS_PER_MS)

void preload_jit_notice(struct preload_jit *self, const struct mapped_region *region)
{
    jit_notice(self->jit, &self->code, self->pid, region);
}

static void notice(void *self, const struct mapped_region *region)
{
    preload_jit_notice(self, region);
}

void preload_jit_look(struct preload_jit *self)
{
    int64_t now_ns = clock_monotonic_ns();
    if (!self->jit || self->looks == MAX_LOOKS || now_ns < self->next_look_ns)
        return;
    self->next_look_ns = now_ns + (FIRST_PAUSE_NS << self->looks++);
    pyro_error_destroy(procfs_regions(self->pid, notice, self));
}

void preload_jit_place(struct preload_jit *self, struct sample_event *sample)
{
    for (size_t i = 0; i < sample->depth; i++) {
        if (!sample_has_detail(sample, i))
            continue;
        uint64_t *frame = &sample->frames[i];
        if (!self->code)
            preload_jit_notice(self, &(struct mapped_region){frame[0], frame[0] + 1, .path = ""});
        struct jit_place place = {0};
        if (self->code)
            place = jit_place_of(self->code, frame[0], frame_address(frame[1]),
                                 MIN(MAX(sample->time_ns, 0), clock_monotonic_ns()));
        frame[0] = frame_address(place.address);
        frame[1] = frame_of_detail(place.moment);
    }
}

uint32_t preload_jit_locate(void *self, struct pyro_profile *profile, uint64_t address,
                            uint64_t moment)
{
    const struct preload_jit *jit = self;
    return jit->code ? jit_locate(jit->code, address, (uint32_t)moment, jit->deadline_ns, profile)
                     : profile_add_named_location(profile, FRAME_UNKNOWN, strlen(FRAME_UNKNOWN));
}
