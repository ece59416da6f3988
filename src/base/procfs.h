// What /proc says about a process that is already running.
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/maps_line.h"
#include "base/vec.h"

enum {
    PROCESS_NAME_SIZE = 16
};

typedef VEC(pid_t) pid_list;

/** Appends the ids of a process's threads. */
struct pyro_error *procfs_threads(pid_t pid, pid_list *out);

/** Appends the ids of all processes whose parent is among `parents`. */
struct pyro_error *procfs_children(const pid_list *parents, pid_list *out);

/** Appends at most `limit` bytes from the start of a process's file. False if there are none. */
bool procfs_read(pid_t id, const char *entry, size_t limit, struct buf *out);

/** Gives the path of a process's executable, without any " (deleted)"; or "". */
void procfs_executable(pid_t id, char path[static PATH_MAX]);

/** False also for a process that has gone. */
bool procfs_is_kernel_thread(pid_t pid);

/** Leaves `name` as it is if the process has gone. */
void procfs_name(pid_t pid, char name[static PROCESS_NAME_SIZE]);

/** Calls `visit` for each executable region that a thread can see. */
struct pyro_error *procfs_regions(pid_t tid,
                                  void (*visit)(void *context, const struct mapped_region *region),
                                  void *context);

/** Returns the region's path without any " (deleted)". Free it. NULL when out of memory. */
char *procfs_path_of(const struct mapped_region *region);

/** Opens the very file that is mapped, even if deleted or in another mount namespace; or -1. */
int procfs_open_mapped(pid_t tid, const struct mapped_region *region);

/** Returns an O_PATH descriptor of a thread's root folder, or -1 if it sees the same as we do. */
int procfs_open_other_root(pid_t tid);

/** Returns the inode of our PID namespace, or 0 if it is the first, which sees every process. */
uint32_t procfs_inner_pid_namespace(void);
