#include "server/time_param.h"

#include <string.h>

#include "base/clock.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO_FREE char *text = strndup((const char *)data, len);
    int64_t now = 1700000000 * NS_PER_SEC;
    if (time_param_parse(text, now) > time_param_parse(text, now + NS_PER_SEC))
        abort();
    pyro_error_destroy(time_param_parse_strictly(text, now, &now));
    return 0;
}
