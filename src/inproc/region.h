// The memory through which a process's probe speaks to its reader: a ring of events, and the set of
// sampled heap blocks that are still live.
//
// With the library, the reader is a thread of the same process. With `pyrometer exec` it is the
// profiler, which maps the region too: nothing is lost when the program is killed, and the program
// needs no extra thread. That reader must take every byte here as untrusted.
#pragma once

#include <stdatomic.h>

#include "base/macros.h"

enum {
    COMM_SIZE = 16,
    MAX_TAG_BYTES = 2048,
    MAX_PROBE_DEPTH = 8192,
    MAX_IMAGES = 4096,
    LIVE_SLOTS = 128 * 1024,
};

enum event_type {
    EVENT_CPU = 1,   // amount: CPU time; extra: wall time spent running or waiting for a CPU
    EVENT_WALL,      // amount: time spent blocked
    EVENT_ALLOC,     // amount: the bytes that the sample stands for; extra: the block's size
    EVENT_LOCK_WAIT, // amount: the delay that the sample stands for; extra: the delay measured
    EVENT_LOCK_HOLD, // the same
    EVENT_IMAGE,     // a struct image_event
    EVENT_PADDING,   // fills the end of the ring
    EVENT_TYPE_COUNT,
};

/** The type is stored last, which publishes the event. The reader zeroes what it has read. */
struct event_header {
    uint32_t size; // of the whole event, a multiple of 8
    uint32_t type;
};

enum sample_flag {
    SAMPLE_TRUNCATED = 1, // the walk did not reach the root
    SAMPLE_UNSAMPLED = 2, // time that no tick covers; the frames are what is known of its thread
    SAMPLE_FUTEX = 8,     // a wait that only its frames can show to be for a lock: lock_filter.h
};

#define NO_LIVE_SLOT UINT32_MAX

struct sample_event {
    struct event_header header;
    int64_t time_ns; // when it was sent, on the monotonic clock
    int64_t amount, extra;
    uint64_t block;     // of an allocation: it is live while live[live_slot] equals this
    uint32_t live_slot; // or NO_LIVE_SLOT
    uint32_t samples, wall_samples; // how many ticks and looks at the thread it stands for

    // From here to the end of the tags is the sample's identity.
    uint32_t flags;
    char thread_name[COMM_SIZE];
    uint32_t tid;
    uint16_t depth, tag_bytes;
    uint64_t frames[]; // leaf first; then the tags, outermost first, as "name\0value\0"
};

/**
 * A frame is an image's id above the ELF address of an instruction. Image 0 is generated code. For
 * that the preload library gives the runtime address, and then a second word of FRAME_DETAIL.
 */
enum {
    FRAME_IMAGE_SHIFT = 48,
    FRAME_DETAIL = 0xffff // holds cursor_method_slot(); the host puts a jit_place's moment there
};

ALWAYS_INLINE uint64_t frame_address(uint64_t frame)
{
    return frame & ((UINT64_C(1) << FRAME_IMAGE_SHIFT) - 1);
}

ALWAYS_INLINE uint64_t frame_of_detail(uint64_t detail)
{
    return (uint64_t)FRAME_DETAIL << FRAME_IMAGE_SHIFT | frame_address(detail);
}

/** A binary that frames may refer to from now on, and where its code was first seen. */
struct image_event {
    struct event_header header;
    uint64_t id, start, end, file_offset, device, inode;
    char path[];
};

struct region {
    uint64_t ring_size;     // a power of two
    _Atomic uint32_t wake;  // a futex; 1 once the ring is worth reading early
    _Atomic int64_t cpu_ns; // all that the process has used while profiled, when last noted
    _Atomic int64_t lost_samples[EVENT_TYPE_COUNT], lost_amount[EVENT_TYPE_COUNT];
    _Alignas(64) _Atomic uint64_t head;               // bytes reserved by writers
    _Alignas(64) _Atomic uint64_t tail;               // bytes read
    _Alignas(4096) _Atomic uint64_t live[LIVE_SLOTS]; // addresses of sampled blocks; 0: free
    uint8_t ring[];
};

/** Returns the size of a region for this machine. Its `ring_size` is what follows the struct. */
static inline size_t region_size(void)
{
    size_t ring_size = 1 << 20;
    for (long cpus = sysconf(_SC_NPROCESSORS_ONLN); cpus > 2 && ring_size < 16 << 20; cpus /= 2)
        ring_size *= 2;
    return sizeof(struct region) + ring_size;
}

/** Whether a sample's frame is generated code, with its detail after it. */
ALWAYS_INLINE bool sample_has_detail(const struct sample_event *event, size_t index)
{
    return index + 1 < event->depth && !(event->frames[index] >> FRAME_IMAGE_SHIFT) &&
           event->frames[index + 1] >> FRAME_IMAGE_SHIFT == FRAME_DETAIL;
}

ALWAYS_INLINE char *sample_event_tags(const struct sample_event *event)
{
    return (char *)(event->frames + event->depth);
}

/** Returns the size without the padding at the end. */
ALWAYS_INLINE size_t sample_event_size(const struct sample_event *event)
{
    return sizeof *event + event->depth * sizeof *event->frames + event->tag_bytes;
}

// The union bounds its members' flexible arrays, so it may lie anywhere in a struct.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wgnu-variable-sized-type-not-at-end"
#endif

/** Room for any event. */
union event_buffer {
    struct event_header header;
    struct sample_event sample;
    struct image_event image;
    uint8_t bytes[sizeof(struct sample_event) + 8 * MAX_PROBE_DEPTH + MAX_TAG_BYTES];
};
