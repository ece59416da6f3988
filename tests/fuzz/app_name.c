#include "server/app_name.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO_FREE char *text = strndup((const char *)data, len);
    AUTO(app_name_deinit) struct app_name name = {0};
    pyro_error_destroy(app_name_parse(text, &name));
    vec_each (label, &name.labels)
        if (strpbrk(label->name, ",=}") || strpbrk(label->value, ",}") ||
            app_name_get(&name, label->name) != label->value)
            abort();
    return 0;
}
