// Walks the frames of a Python thread. See runtime/walk.h.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "runtime/walk_base.h"

struct python_plan {
    __u64 root;
};

WALK_INLINE enum walk_result python_seek(const struct python_plan *plan, struct walk *walk)
{
    (void)plan, (void)walk;
    return WALK_END;
}

WALK_INLINE enum walk_result python_begin(const struct python_plan *plan, struct walk *walk)
{
    (void)plan, (void)walk;
    return WALK_END;
}

WALK_INLINE enum walk_result python_step(const struct python_plan *plan, struct walk *walk,
                                         struct runtime_frame *frame)
{
    (void)plan, (void)walk, (void)frame;
    return WALK_END;
}
