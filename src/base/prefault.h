// For large arrays that will be written all over. Faulting their pages in one by one takes several
// times as long, and a zeroed page that is read before it is written even faults twice.
#pragma once

#include "base/macros.h"

/** Has the kernel back the memory now, if that pays and it can. Returns `memory`, even NULL. */
void *prefault(void *memory, size_t len);

static inline void *calloc_prefaulted(size_t count, size_t item_size)
{
    return prefault(calloc(count, item_size), count * item_size);
}
