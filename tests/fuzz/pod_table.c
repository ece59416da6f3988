// Each line is a pod as the API server sends it. One that is no JSON deletes a pod.
#include "workload/pod_table.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO(pod_table_deinit) struct pod_table table = {0};
    AUTO_FREE char *text = strndup((const char *)data, len);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        json_t *object = json_loads(line, 0, NULL);
        pyro_error_destroy(pod_table_update(&table, strlen(line) % 2, object));
        json_decref(object);
        AUTO(arena_deinit) struct arena arena = {0};
        AUTO(label_set_deinit) struct label_set labels = {0};
        pod_table_describe(&table, &(struct placement){.container_id = "c", .pod_uid = "u"},
                           &labels, &arena);
        vec_each (label, &labels.list)
            if (!label_name_is_valid(label->name) || !*label->value)
                abort();
    }
    return 0;
}
