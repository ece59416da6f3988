#include "store/tenant_name.h"

#include <ctype.h>
#include <string.h>

#include "store/limits.h"

#define TENANT_PUNCTUATION "!-_.*'()"

struct pyro_error *tenant_name_check(const char *name)
{
    if (strchr(name, '|'))
        return error_new(PYRO_ERROR_INVALID, "it names several tenants; name one");
    if (!*name || strlen(name) > LIMIT_TENANT_BYTES)
        return error_new(PYRO_ERROR_INVALID, "a tenant's name has 1 to %d bytes",
                         LIMIT_TENANT_BYTES);
    for (const char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr(TENANT_PUNCTUATION, *c))
            return error_new(PYRO_ERROR_INVALID,
                             "a tenant's name may hold only A-Z, a-z, 0-9 and " TENANT_PUNCTUATION);
    if (!strcmp(name, ".") || !strcmp(name, ".."))
        return error_new(PYRO_ERROR_INVALID, "\"%s\" cannot be a tenant's name", name);
    return NULL;
}
