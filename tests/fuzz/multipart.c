// The first line is the Content-Type, and the rest the body.
#include "net/multipart.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    const uint8_t *newline = memchr(data, '\n', len), *end = data + len;
    if (!newline)
        return 0;
    AUTO_FREE char *type = strndup((const char *)data, (size_t)(newline - data));
    struct form form;
    AUTO(error_release)
    struct pyro_error *error =
        multipart_read(type, newline + 1, (size_t)(end - newline - 1), &form);
    for (size_t i = 0; !error && i < form.count; i++)
        if (form.parts[i].data <= newline || form.parts[i].data + form.parts[i].len > end)
            abort();
    return 0;
}
