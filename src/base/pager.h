// Bytes that are fetched only when their reader says that it needs them. The rest read as zeros.
#pragma once

#include "base/macros.h"

struct pager {
    /** Bytes past the end are ignored. */
    void (*fetch)(struct pager *pager, uint64_t offset, uint64_t len);
};

/** `pager` is NULL for bytes that are all there. */
ALWAYS_INLINE void pager_need(struct pager *pager, uint64_t offset, uint64_t len)
{
    if (pager)
        pager->fetch(pager, offset, len);
}
