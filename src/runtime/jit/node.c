#include "runtime/jit/node.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static bool has_option(const struct jit_target *target, const char *part)
{
    return jit_target_has_argument(target, part) ||
           strstr(jit_target_variable(target, "NODE_OPTIONS") ?: "", part);
}

bool node_hides_interpreted(const struct jit_target *target)
{
    return has_option(target, "--perf") && !has_option(target, "--interpreted");
}

// Whether V8 was asked for a log for its own sake. Its options come before the script.
static bool wants_log(const struct jit_target *target)
{
    const char *all = (const char *)target->arguments.data;
    for (size_t at = strlen(all) + 1; at < target->arguments.len && all[at] == '-';
         at += strlen(all + at) + 1)
        if (!strncmp(all + at, "--log", strlen("--log")))
            return true;
    return memmem(all, target->arguments.len, "--prof", sizeof "--prof");
}

int node_open_folder_of_logs(const struct jit_target *target)
{
    if (!target->was_seen)
        return open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return wants_log(target) ? -1 : jit_target_open_folder(target, ".");
}

struct search {
    const struct jit_target *target;
    int folder_fd;
    char pattern[48];
};

static bool remove_if_log(void *context, const char *name)
{
    const struct search *search = context;
    if (fnmatch(search->pattern, name, 0))
        return false;
    AUTO_CLOSE int fd = jit_target_open_file(search->target, search->folder_fd, name);
    // Of a process that had gone when we heard of it, only the log tells whether it was wanted.
    char start[8192] = "";
    if (fd >= 0 && read(fd, start, sizeof start - 1) >= 0 && !strstr(start, "\nshared-library,") &&
        !strstr(start, "\ncode-creation,"))
        unlinkat(search->folder_fd, name, 0);
    return false;
}

void node_remove_logs(const struct jit_target *target, int folder_fd)
{
    if (folder_fd < 0)
        return;
    struct search search = {target, folder_fd};
    snprintf(search.pattern, sizeof search.pattern, "isolate-0x*-%d-v8.log", target->own_pid);
    folder_any(folder_fd, ".", &search, remove_if_log);
    AUTO_CLOSE int current = search.folder_fd = jit_target_open_folder(target, ".");
    folder_any(current, ".", &search, remove_if_log);
}
