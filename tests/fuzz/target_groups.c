#include "scrape/target_groups.h"

#include <string.h>

#include "base/utf8.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    for (int is_json = 0; is_json < 2; is_json++) {
        AUTO(target_list_deinit) struct target_list list = {0};
        pyro_error_destroy(target_groups_parse(data, len, is_json, &list));
        vec_each (target, &list.targets)
            vec_each (label, &target->list)
                if (!label_name_is_valid(label->name) ||
                    !utf8_valid(label->value, strlen(label->value)))
                    abort();
    }
    return 0;
}
