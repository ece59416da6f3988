// The text of /proc/PID/cgroup, in which anyone who may make a cgroup chooses the names.
#include <string.h>

#include "workload/placement.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO_FREE char *listing = strndup((const char *)data, len);
    struct placement found;
    placement_of_listing(listing, &found);
    size_t id_len = strlen(found.container_id);
    if ((id_len && id_len != CONTAINER_ID_LEN) || strlen(found.pod_uid) > POD_UID_LEN ||
        !strstr(found.cgroup, found.container_id) || strchr(found.unit, '/'))
        abort();
    return 0;
}
