#include "base/prefault.h"

#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 // since Linux 5.14
#endif

enum {
    FEWEST_BYTES = 128 << 10
};

void *prefault(void *memory, size_t len)
{
    size_t page = (size_t)getpagesize(), skipped = -(uintptr_t)memory % page;
    if (memory && len >= FEWEST_BYTES + page)
        madvise((char *)memory + skipped, (len - skipped) / page * page, MADV_POPULATE_WRITE);
    return memory;
}
