#include "cli/upload_symbols.h"

struct pyro_error *upload_symbols(const struct remote *remote, const char *path,
                                  const struct log *log)
{
    (void)remote, (void)log;
    return error_new(PYRO_ERROR_UNSUPPORTED, "%s: symbols cannot be uploaded yet", path);
}
