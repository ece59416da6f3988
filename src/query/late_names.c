#include "query/late_names.h"

struct pyro_error *late_names_apply(struct store *store, const char *tenant,
                                    struct used_stacks used, struct buf *warnings,
                                    struct dictionary *named)
{
    (void)store, (void)tenant, (void)used, (void)warnings, (void)named; // no symbols are kept yet
    return NULL;
}
