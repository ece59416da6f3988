#include "inproc/host_state.h"

#include <dirent.h>
#include <link.h>
#include <string.h>

#include "inproc/probe/peek.h"
#include "inproc/probe/threads.h"

#pragma weak _r_debug

enum {
    STATE_TO_THREAD_COUNT = 17, // in fields of a stat file
    MAX_MODULES = 4096,
};

// The first thread stays listed, as a zombie, until the process ends. Returns -1 while it lives.
static long count_threads_after_first(void)
{
    char stat[512];
    thread_read_file(getpid(), "stat", stat, sizeof stat);
    const char *field = strrchr(stat, ')');
    if (!field || strncmp(field, ") Z", 3) != 0)
        return -1;
    for (int i = 0; field && i <= STATE_TO_THREAD_COUNT; i++)
        field = strchr(field + 1, ' ');
    return field ? strtol(field, NULL, 10) - 1 : -1;
}

// By name, which the threads that other libraries start for us inherit.
static long count_own_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return 0;
    long count = 0;
    for (const struct dirent *task; (task = readdir(tasks));) {
        char name[COMM_SIZE];
        pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);
        thread_read_file(tid, "comm", name, sizeof name);
        count += tid != getpid() && !strncmp(name, "pyro-", 5);
    }
    closedir(tasks);
    return count;
}

bool host_has_ended(void)
{
    // A listing can miss threads that come and go, but the kernel's count cannot.
    long count = count_threads_after_first();
    return count > 0 && count_own_threads() == count && count_threads_after_first() == count;
}

uint64_t host_modules_digest(void)
{
    uint64_t digest = 0;
    struct link_map module = {.l_next = &_r_debug ? _r_debug.r_map : NULL};
    for (int i = 0; i < MAX_MODULES && module.l_next &&
                    peek((uint64_t)module.l_next, &module, sizeof module) == sizeof module;
         i++)
        digest = digest * 31 + (uint64_t)module.l_ld + 1;
    return digest;
}
