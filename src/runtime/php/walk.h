// Walks the frames of a PHP thread. See runtime/walk.h.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "runtime/walk_base.h"

struct php_plan {
    __u64 root;
};

WALK_INLINE enum walk_result php_seek(const struct php_plan *plan, struct walk *walk)
{
    (void)plan, (void)walk;
    return WALK_END;
}

WALK_INLINE enum walk_result php_begin(const struct php_plan *plan, struct walk *walk)
{
    (void)plan, (void)walk;
    return WALK_END;
}

WALK_INLINE enum walk_result php_step(const struct php_plan *plan, struct walk *walk,
                                      struct runtime_frame *frame)
{
    (void)plan, (void)walk, (void)frame;
    return WALK_END;
}
