#include "runtime/known_paths.h"

// Two torn copies can agree by chance. What they show is then far rarer than what the caller does
// call, and must not come to be known.
enum {
    MAX_NODES = 48 * 1024,
    MAX_NOTES = 64 * 1024,
    LEAST_SIGHTINGS = 2,
    LEAST_CALLS = 8,
    RAREST_CALL = 128,
    ODD_DEPTH = 2, // brief calls near the leaf are what most programs are made of
    SIGHTING = 1,
};
static const uint64_t CALL = UINT64_C(1) << 32; // a node's number holds both counts

static uint64_t extend(uint64_t path, const struct runtime_frame *frame)
{
    const uint64_t words[] = {frame->code, frame->owner,
                              (uint64_t)frame->check << 32 | frame->flags};
    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        path = (path + words[i]) * UINT64_C(0x9e3779b97f4a7c15);
        path ^= path >> 29;
    }
    return path;
}

void known_paths_note(struct known_paths *paths, const runtime_frames *frames, unsigned times)
{
    paths->notes += times;
    if (paths->nodes.len + frames->len > MAX_NODES || paths->notes > MAX_NOTES)
        known_paths_deinit(paths);
    uint64_t path = 0;
    for (size_t i = frames->len; i-- > 0;) {
        path = extend(path, &frames->items[i]);
        struct map_entry *node = map_put(&paths->nodes, path);
        if (node)
            node->number += times * (SIGHTING + (i ? CALL : 0));
    }
}

struct path_verdict known_paths_judge(const struct known_paths *paths, const runtime_frames *frames)
{
    uint64_t path = 0, calls = 0;
    for (size_t i = frames->len; i-- > 0;) {
        path = extend(path, &frames->items[i]);
        const struct map_entry *node = map_find(&paths->nodes, path);
        uint64_t sightings = node ? (uint32_t)node->number : 0;
        if (sightings < LEAST_SIGHTINGS || sightings * RAREST_CALL < calls) {
            bool is_odd = i >= ODD_DEPTH && calls >= LEAST_CALLS && sightings * RAREST_CALL < calls;
            return (struct path_verdict){.odd_call = is_odd ? path : 0};
        }
        calls = node->number / CALL;
    }
    return (struct path_verdict){.is_known = frames->len};
}

void known_paths_deinit(struct known_paths *paths)
{
    map_deinit(&paths->nodes);
    paths->notes = 0;
}
