// What /proc says about a process that is already running.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

enum {
    PROCESS_NAME_SIZE = 16
};

typedef VEC(pid_t) pid_list;

/** Executable memory, as /proc or a perf record describes it. */
struct mapped_region {
    uint64_t start, end, file_offset;
    dev_t device;
    uint64_t inode;   // 0 for memory that is not a file
    const char *path; // may end in " (deleted)"
};

/** Appends the ids of a process's threads. */
struct pyro_error *procfs_threads(pid_t pid, pid_list *out);

/** Appends the ids of all processes whose parent is among `parents`. */
struct pyro_error *procfs_children(const pid_list *parents, pid_list *out);

/** Leaves `name` as it is if the process has gone. */
void procfs_name(pid_t pid, char name[static PROCESS_NAME_SIZE]);

/** Calls `visit` for each executable region that a thread can see. */
struct pyro_error *procfs_regions(pid_t tid,
                                  void (*visit)(void *context, const struct mapped_region *region),
                                  void *context);

/** Opens the very file that is mapped, even if deleted or in another mount namespace; or -1. */
int procfs_open_mapped(pid_t tid, const struct mapped_region *region);

/** Returns an O_PATH descriptor of a thread's root folder, or -1 if it sees the same as we do. */
int procfs_open_other_root(pid_t tid);
