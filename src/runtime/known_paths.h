// The call paths that a process has been seen to take, beyond doubt.
//
// A call that lasts a microsecond is rarely in two copies of a stack, so reading until two agree
// would give its share to longer calls. One copy is enough if it shows a path that is known.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "runtime/walk_base.h"

typedef VEC(struct runtime_frame) runtime_frames;

/** A zeroed set is empty and ready. It forgets all when it is full or old. */
struct known_paths {
    struct map nodes;
    uint32_t notes;
};

/** Frames are given from the leaf. The paths to each of the leaf's callers are noted too. */
void known_paths_note(struct known_paths *paths, const runtime_frames *frames, unsigned times);

struct path_verdict {
    bool is_known;

    /** Names a call that its caller hardly ever makes, with more calls below it; or is 0. */
    uint64_t odd_call;
};

struct path_verdict known_paths_judge(const struct known_paths *paths,
                                      const runtime_frames *frames);

void known_paths_deinit(struct known_paths *paths);
