// Reads memory of this process that may not be there. Signal-safe.
#pragma once

#include "base/macros.h"

/** No page is smaller. */
enum {
    PEEK_PAGE = 4096
};

/** Copies up to `len` bytes, as far as the first that cannot be read. Returns how many. */
size_t peek(uint64_t address, void *out, size_t len);
