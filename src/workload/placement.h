// What a process's control groups say about it: its systemd unit, its container and its pod.
#pragma once

#include "base/macros.h"

enum {
    CONTAINER_ID_LEN = 64,
    POD_UID_LEN = 36,
    LONGEST_CGROUP = 511, // of a longer path, the start is kept
};

/** What does not apply is "". */
struct placement {
    char cgroup[LONGEST_CGROUP + 1]; // the path that the rest was read from
    char unit[128];                  // a service, without an instance that systemd made up
    char container_id[CONTAINER_ID_LEN + 1];
    char pod_uid[POD_UID_LEN + 1];
};

/** Reads one control group's path, of any version and any driver. */
void placement_of_path(const char *path, size_t len, struct placement *out);

/** Reads the text of /proc/PID/cgroup, taking the hierarchy that says most. */
void placement_of_listing(const char *listing, struct placement *out);
