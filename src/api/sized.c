#include "api/sized.h"

#include <string.h>

enum {
    LARGEST_STRUCT = 4096
};

static struct pyro_error *check_size(const void *theirs, const char *name, size_t *size)
{
    *size = theirs ? *(const size_t *)theirs : 0;
    // A size that is no multiple of a word would cut a field in two.
    if (*size < sizeof *size || *size > LARGEST_STRUCT || *size % sizeof *size)
        return error_new(PYRO_ERROR_INVALID, "set the size of a struct %s to its sizeof", name);
    return NULL;
}

struct pyro_error *sized_read(const void *theirs, void *ours, size_t our_size, const char *name)
{
    size_t size = 0;
    memset(ours, 0, our_size);
    if (theirs) {
        TRY(check_size(theirs, name, &size));
        memcpy(ours, theirs, MIN(size, our_size));
    }
    for (size_t at = our_size; at < size; at++)
        if (((const char *)theirs)[at])
            return error_new(PYRO_ERROR_UNSUPPORTED,
                             "a struct %s has a field that version " PYRO_VERSION
                             " does not know; use a newer libpyrometer",
                             name);
    *(size_t *)ours = our_size;
    return NULL;
}

struct pyro_error *sized_write(const void *ours, size_t our_size, void *theirs, const char *name)
{
    size_t size;
    TRY(check_size(theirs, name, &size));
    memset(theirs, 0, size);
    memcpy(theirs, ours, MIN(size, our_size));
    *(size_t *)theirs = size;
    return NULL;
}
