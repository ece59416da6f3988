#include <string.h>

#include "net/url.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO_FREE char *address = strndup((const char *)data, len);
    AUTO(buf_deinit) struct buf url = {0};
    AUTO(buf_deinit) struct buf shown = {0};
    AUTO(error_release) struct pyro_error *error = http_base_url(address, &url, &shown);
    struct url parts;
    if (!error && (!url_parse(buf_str(&shown), &parts) || strpbrk(buf_str(&shown), "@ \r\n")))
        abort();
    return 0;
}
