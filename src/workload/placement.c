#include "workload/placement.h"

#include <stdio.h>
#include <string.h>

#include "format/text.h"

#define HEX DIGITS "abcdef"

static bool ends_with(const char *text, const char *ending)
{
    size_t len = strlen(text), ending_len = strlen(ending);
    return len >= ending_len && !strcmp(text + len - ending_len, ending);
}

// It is "podUID", or with systemd's driver "kubepods-CLASS-podUID.slice" with "_" for "-".
static bool read_pod(const char *part, struct placement *out)
{
    const char *in_slice = strstr(part, "-pod");
    const char *uid = !strncmp(part, "pod", 3) ? part + 3 : in_slice ? in_slice + 4 : "";
    size_t len = strspn(uid, HEX "-_");
    if (len != POD_UID_LEN && len != 32) // a static pod has a hash in its place
        return false;
    for (size_t i = 0; i < len; i++)
        out->pod_uid[i] = (char)(uid[i] == '_' ? '-' : uid[i]);
    out->pod_uid[len] = '\0';
    return true;
}

// It is the id alone, or as in "docker-ID.scope", "crio-ID" and "SLICE:cri-containerd:ID".
static bool read_container(const char *part, struct placement *out)
{
    size_t len = strlen(part) - (ends_with(part, ".scope") ? strlen(".scope") : 0);
    if (len < CONTAINER_ID_LEN || strstr(part, "conmon-")) // which only watches a container
        return false;
    const char *id = part + len - CONTAINER_ID_LEN;
    if (strspn(id, HEX) != CONTAINER_ID_LEN || (id > part && !strchr("-:", id[-1])))
        return false;
    // Kubernetes knows the containers of a pod, and not those that they start.
    if (!*out->pod_uid || !*out->container_id)
        memcpy(out->container_id, id, CONTAINER_ID_LEN);
    return true;
}

static void read_unit(const char *part, struct placement *out)
{
    // A user's manager and the units of systemd-run are no services, and neither is a scope.
    *out->unit = '\0';
    if (!ends_with(part, ".service") || !strncmp(part, "user@", 5) || !strncmp(part, "run-", 4))
        return;
    // A socket numbers the instances that it starts, as in "sshd@3-192.0.2.1:22.service".
    const char *at = strchr(part, '@');
    bool is_numbered = at && strspn(at + 1, DIGITS) &&
                       (strchr(at, ':') || at[1 + strspn(at + 1, DIGITS "-_")] == '.');
    if (is_numbered || (at && strspn(at + 1, HEX) == 32))
        snprintf(out->unit, sizeof out->unit, "%.*s@.service", (int)(at - part), part);
    else
        snprintf(out->unit, sizeof out->unit, "%s", part);
}

void placement_of_path(const char *path, size_t len, struct placement *out)
{
    *out = (struct placement){0};
    memcpy(out->cgroup, path, MIN(len, LONGEST_CGROUP));
    char copy[sizeof out->cgroup], *rest = memcpy(copy, out->cgroup, sizeof copy);
    for (const char *part; (part = strsep(&rest, "/"));) {
        // A container that encloses a pod is the node, as with kind.
        if (read_pod(part, out))
            memset(out->container_id, 0, sizeof out->container_id);
        if (read_container(part, out) || ends_with(part, ".service") || ends_with(part, ".scope"))
            read_unit(part, out);
    }
}

static int worth_of(const struct placement *placement, bool is_of_systemd)
{
    return 16 * !!*placement->pod_uid + 8 * !!*placement->container_id + 4 * !!*placement->unit +
           2 * (strlen(placement->cgroup) > 1) + is_of_systemd;
}

void placement_of_listing(const char *listing, struct placement *out)
{
    *out = (struct placement){0};
    int best = -1;
    // A line is "NUMBER:CONTROLLERS:PATH".
    for (const char *line = listing, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        const char *kind = memchr(line, ':', (size_t)(end - line));
        const char *path = kind ? memchr(kind + 1, ':', (size_t)(end - kind - 1)) : NULL;
        if (!path)
            continue;
        path++;
        struct placement found;
        placement_of_path(path, (size_t)(end - path), &found);
        int worth = worth_of(&found, kind[1] == ':' || !strncmp(kind, ":name=systemd:", 14));
        if (worth > best) {
            best = worth;
            *out = found;
        }
    }
}
